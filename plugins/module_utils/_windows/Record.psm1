# The record of the folders that were added. It is in the registry, since any account can make a folder in ProgramData.

$Top = 'SOFTWARE\gpulab-rocm'
$Schema = 1

Function Read-Record {
    $record = @{ schema = $Schema; tensile = @{} }
    $key = [Microsoft.Win32.Registry]::LocalMachine.OpenSubKey($Top)
    if ($null -eq $key) { return $record }
    $record.schema = [int]$key.GetValue('schema', $Schema)
    $folders = $key.OpenSubKey('tensile')
    if ($null -ne $folders) {
        foreach ($name in $folders.GetValueNames()) { $record.tensile[$name] = [string]$folders.GetValue($name) }
        $folders.Dispose()
    }
    $key.Dispose()
    $record
}

Function Write-Record([string]$Folder, [string]$Source) {
    # With no source, the entry goes, and so does the key with its last entry.
    try { $key = [Microsoft.Win32.Registry]::LocalMachine.CreateSubKey($Top) }
    catch [UnauthorizedAccessException], [Security.SecurityException] {
        return  # a user who works in their own folder has the manifest alone
    }
    $key.SetValue('schema', $Schema)
    $folders = $key.CreateSubKey('tensile')
    if ($Source) { $folders.SetValue($Folder, $Source) }
    else { $folders.DeleteValue($Folder, $false) }
    $isEmpty = $folders.ValueCount -eq 0
    $folders.Dispose()
    $key.Dispose()
    if ($isEmpty) { [Microsoft.Win32.Registry]::LocalMachine.DeleteSubKeyTree($Top) }
}

Export-ModuleMember -Function Read-Record, Write-Record
