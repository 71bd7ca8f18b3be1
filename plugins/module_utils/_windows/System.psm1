# The system's version, display adapters and variables, as Windows states them.

$DisplayClass = '{4d36e968-e325-11ce-bfc1-08002be10318}'
$Machine = 'HKEY_LOCAL_MACHINE'
$Settings = "$Machine\SYSTEM\CurrentControlSet"
$Version = "$Machine\SOFTWARE\Microsoft\Windows NT\CurrentVersion"

Function Get-Value([string]$Key, [string]$Name) {
    # Nothing, where it is absent or closed to this account.
    try { [Microsoft.Win32.Registry]::GetValue($Key, $Name, $null) }
    catch [Security.SecurityException] { $null }
}

Function Get-KeyName([string]$Path) {
    $key = [Microsoft.Win32.Registry]::LocalMachine.OpenSubKey($Path)
    if ($null -eq $key) { return }
    $key.GetSubKeyNames()
    $key.Dispose()
}

Function Get-Adapter([string]$Instance) {
    $key = "$Settings\Enum\$Instance"
    $driver = [string](Get-Value $key 'Driver')
    $adapter = @{ instance = $Instance; location = [string](Get-Value $key 'LocationInformation'); driver_key = $driver }
    $memory = Get-Value "$Settings\Control\Class\$driver" 'HardwareInformation.qwMemorySize'
    if ($memory -is [long]) { $adapter.memory = [long]$memory }
    $adapter
}

Function Find-AdapterInRegistry {
    # A card with no driver has no class yet, and its PCI class code tells.
    $bus = 'SYSTEM\CurrentControlSet\Enum\PCI'
    foreach ($device in Get-KeyName $bus) {
        foreach ($instance in Get-KeyName "$bus\$device") {
            $key = "$Machine\$bus\$device\$instance"
            if ((Get-Value $key 'ClassGUID') -eq $DisplayClass -or (Get-Value $key 'HardwareID') -like '*&CC_03*') {
                "PCI\$device\$instance"
            }
        }
    }
}

Function Get-Assignment([Microsoft.Win32.RegistryKey]$Hive, [string]$Path, [string]$Pattern) {
    # The values are not expanded: this process may have started before they were set.
    $assignments = @{}
    $key = $Hive.OpenSubKey($Path)
    if ($null -eq $key) { return $assignments }
    foreach ($name in $key.GetValueNames() | Where-Object { $_ -match $Pattern }) {
        $assignments[$name] = [string]$key.GetValue($name, '', [Microsoft.Win32.RegistryValueOptions]::DoNotExpandEnvironmentNames)
    }
    $key.Dispose()
    $assignments
}

Function Get-Account([string]$Pattern) {
    # The one that is connected, then the others that are logged on. Each goes by the name of its profile's folder.
    @{ name = $env:USERNAME; variables = Get-Assignment ([Microsoft.Win32.Registry]::CurrentUser) 'Environment' $Pattern }
    foreach ($sid in [Microsoft.Win32.Registry]::Users.GetSubKeyNames()) {
        $folder = [string](Get-Value "$Version\ProfileList\$sid" 'ProfileImagePath')
        if (-not $folder -or $folder -eq $env:USERPROFILE) { continue }
        try { $variables = Get-Assignment ([Microsoft.Win32.Registry]::Users) "$sid\Environment" $Pattern }
        catch [Security.SecurityException] { continue }
        @{ name = [IO.Path]::GetFileName($folder); variables = $variables }
    }
}

Function Read-System([string]$Pattern) {
    try {
        $instances = @(Get-CimInstance -ClassName Win32_VideoController -OperationTimeoutSec 30 -ErrorAction Stop | ForEach-Object PNPDeviceID)
        $source = 'cim'
    }
    catch {
        $instances = @(Find-AdapterInRegistry)
        $source = 'registry'
    }
    $folders = @{}
    foreach ($name in 'ProgramFiles', 'ProgramData', 'SystemDrive', 'SystemRoot', 'USERPROFILE', 'LOCALAPPDATA', 'APPDATA') {
        $folders[$name] = [string][Environment]::GetEnvironmentVariable($name)
    }
    @{
        version = '{0}.{1}.{2}' -f @(
            [string](Get-Value $Version 'CurrentMajorVersionNumber')
            [string](Get-Value $Version 'CurrentMinorVersionNumber')
            [string](Get-Value $Version 'CurrentBuildNumber')
        )
        adapters_from = $source
        adapters = @(foreach ($instance in $instances) { Get-Adapter $instance })
        folders = $folders
        profiles = [string](Get-Value "$Version\ProfileList" 'ProfilesDirectory')
        variables = Get-Assignment ([Microsoft.Win32.Registry]::LocalMachine) 'SYSTEM\CurrentControlSet\Control\Session Manager\Environment' $Pattern
        accounts = @(Get-Account $Pattern)
    }
}

Export-ModuleMember -Function Read-System
