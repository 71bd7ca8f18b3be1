#!powershell
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

#Requires -Module Ansible.ModuleUtils.Legacy
#AnsibleRequires -PowerShell ..module_utils._windows.Files
#AnsibleRequires -PowerShell ..module_utils._windows.Paths
#AnsibleRequires -PowerShell ..module_utils._windows.Record
#AnsibleRequires -PowerShell ..module_utils._windows.System

# Ansible.Basic would have the host compile C# on every call, to check arguments that only the controller writes.
$params = Parse-Args $args -supports_check_mode $true
$variables = Get-AnsibleParam -obj $params -name 'variables' -type 'str'
$searches = Get-AnsibleParam -obj $params -name 'searches' -type 'list' -default @()
$folders = Get-AnsibleParam -obj $params -name 'folders' -type 'list' -default @()
$samples = Get-AnsibleParam -obj $params -name 'samples' -type 'list' -default @()
$sampleBytes = Get-AnsibleParam -obj $params -name 'sample_bytes' -type 'int' -default 0
$pieces = Get-AnsibleParam -obj $params -name 'pieces' -type 'list' -default @()

$reading = @{
    record = Read-Record
    searches = @(foreach ($search in $searches) { Search-Place $search })
    folders = @(foreach ($folder in $folders) { Read-Folder $folder $samples $sampleBytes })
    pieces = @(foreach ($piece in $pieces) { Read-Piece $piece })
}
if ($variables) { $reading.system = Read-System $variables }

Exit-Json @{ changed = $false; reading = $reading }
