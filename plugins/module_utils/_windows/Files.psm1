# Lists folders, and reads the bytes that the controller asks for. No link inside a folder is followed.

#AnsibleRequires -PowerShell ansible_collections.gpulab.rocm.plugins.module_utils._windows.Paths

$MostEntries = 20000

Function Get-UnixTime([IO.FileSystemInfo]$Item) {
    [DateTimeOffset]::new($Item.LastWriteTimeUtc).ToUnixTimeSeconds()
}

Function Read-Part([IO.FileInfo]$File, [long]$Offset, [int]$Length) {
    # As gzip, in base64.
    $source = $File.Open([IO.FileMode]::Open, [IO.FileAccess]::Read, [IO.FileShare]'ReadWrite, Delete')
    try {
        $source.Position = $Offset
        $bytes = [IO.BinaryReader]::new($source).ReadBytes($Length)
    }
    finally { $source.Dispose() }
    $packed = [IO.MemoryStream]::new()
    $packer = [IO.Compression.GZipStream]::new($packed, [IO.Compression.CompressionLevel]::Fastest)
    $packer.Write($bytes, 0, $bytes.Length)
    $packer.Dispose()
    [Convert]::ToBase64String($packed.ToArray())
}

Function Read-Piece($Piece) {
    try {
        $file = [IO.FileInfo]::new($Piece.path)
        if (Test-Link $file) { throw 'it is a link' }
        @{ data = Read-Part $file $Piece.offset $Piece.length; size = $file.Length; mtime = Get-UnixTime $file }
    }
    catch { @{ error = Get-Cause $_ } }
}

Function Get-Entry([IO.DirectoryInfo]$Folder, [string]$Prefix) {
    # A folder's entries, and those of the folders in it.
    foreach ($item in $Folder.EnumerateFileSystemInfos()) {
        $name = $Prefix + $item.Name
        if (Test-Link $item) { @{ name = $name; kind = 'link' } }
        elseif ($item -is [IO.FileInfo]) { @{ name = $name; kind = 'file'; size = $item.Length; mtime = Get-UnixTime $item } }
        else {
            @{ name = $name; kind = 'folder' }
            if (-not $Prefix) { Get-Entry $item "$name\" }
        }
    }
}

Function Add-Sample([string]$Folder, $Entries, $Samples, [long]$Budget) {
    # The first bytes of some files come with the listing, which saves a call. One that is left out is asked for later.
    foreach ($sample in $Samples) {
        foreach ($entry in $Entries) {
            if ($entry.kind -ne 'file' -or $entry.name -notlike $sample.pattern) { continue }
            $length = [Math]::Min([long]$entry.size, [long]$sample.length)
            $Budget -= $length
            if ($Budget -lt 0) { return }
            $entry.data = (Read-Piece @{ path = "$Folder\$($entry.name)"; offset = 0; length = $length })['data']
        }
    }
}

Function Read-Folder([string]$Path, $Samples, [long]$Budget) {
    $listing = @{ path = $Path }
    try {
        $folder = Resolve-Pattern $Path | Where-Object { $_ -is [IO.DirectoryInfo] } | Select-Object -First 1
        if ($null -eq $folder) { return @{ path = $null } }
        $listing.path = $folder.FullName
        $listing.link = "$(Find-Link $folder.FullName)"
        $entries = @(Get-Entry $folder '' | Select-Object -First ($MostEntries + 1))
        if ($entries.Count -gt $MostEntries) { throw "it holds more than $MostEntries files" }
        Add-Sample $folder.FullName $entries $Samples $Budget
        $listing.entries = $entries
    }
    catch { $listing.error = Get-Cause $_ }
    $listing
}

Export-ModuleMember -Function Read-Folder, Read-Piece
