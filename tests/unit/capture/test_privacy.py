"""Secrets in every kind of file that is read, and in every name, reach no archive."""

import base64
import gzip
import io
import os
import re
import tarfile

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils import _inspection
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.errors.table import MESSAGES
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.rules.areas import rules_for
from ansible_collections.gpulab.rocm.plugins.module_utils._capture import archive, capturing
from ansible_collections.gpulab.rocm.plugins.module_utils._capture.kinds import table
from ansible_collections.gpulab.rocm.plugins.module_utils._capture.kinds.names import Names
from ansible_collections.gpulab.rocm.plugins.module_utils._model.trials import LastTry
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.asked import Asked
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.places import accounts, manager
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.places.caller import Caller

from lab.hardware import Card
from unit import binaries, boots, engines, logs, recorded
from unit.machine import FIRST, Machine
from unit.replaying import difference

pytestmark = pytest.mark.sweep

# The second is of words that the collection itself has, so only leaving its line out can hide it.
WORD, PHRASE = "Zq7xKvw9Plm", "memory-device-kernel"
SERIAL = 0x1F2E3D4C5B6A7988
PRIVATE = [
    WORD, PHRASE, "wilhelmina", "orchid", "faculty", "thesisdraft", "10.23.45.67", "2001:db8::9", "52:54:00:ab:cd:ef",
    str(SERIAL), f"{SERIAL:x}", "DB_PASSWORD", "EDITOR", "PZX1234567",
]  # fmt: skip
LINES = [
    f"# {PHRASE} {WORD}",
    f"DB_PASSWORD={PHRASE}",
    f"export EDITOR='{PHRASE}' HIP_API_TOKEN={PHRASE}",
    f"password {WORD}",
    f"curl -u wilhelmina:{PHRASE} https://wilhelmina:{PHRASE}@orchid07.faculty.example/a?token={PHRASE}",
    f"{WORD} 10.23.45.67 2001:db8::9 52:54:00:ab:cd:ef orchid07",
]
SITE = "/srv/venv/lib/python3.12/site-packages"
EFI = "/sys/firmware/efi/efivars"
# Besides those that the host below has.
OTHER_KINDS = f"""
    /proc/9/stat /proc/9/mountinfo /proc/9/maps /proc/cmdline /etc/machine-id /var/log/kern.log /var/log/dpkg.log
    /var/log/audit/audit.log /etc/subgid /etc/gpulab-rocm/held-back /run/gpulab-rocm-driver-failed
    /run/gpulab-rocm-removed-x /etc/modprobe.d/a.conf /lib/modules/6/modules.dep /boot/config-6 /etc/crontab
    /etc/kernelstub/configuration /run/ostree/staged-deployment /usr/share/libdrm/amdgpu.ids /usr/share/pci.ids
    /var/lib/dpkg/info/a.list /var/lib/pacman/local/a/desc /etc/apt/sources.list /etc/apt/sources.list.d/a.sources
    /etc/apt/preferences /etc/yum.repos.d/a.repo /etc/dnf/dnf.conf /etc/zypp/locks /etc/OpenCL/vendors/a.icd
    {SITE}/a/build_info.py {SITE}/a/flash_attn_interface.py {SITE}/a-1.dist-info/RECORD /srv/uv.lock /srv/CMakeLists.txt
    /var/lib/flatpak/overrides/global /snap/a/meta/snap.yaml /var/lib/snapd/apparmor/profiles/a /etc/cdi/a.json
    /etc/containers/containers.conf /etc/pve/lxc/1.conf /etc/slurm/slurm.conf /etc/slurm/gres.conf /etc/ld.so.cache
    {EFI}/LoaderInfo-1 {EFI}/SecureBoot-1 {EFI}/MokListRT-1 /var/lib/dkms/mok.pub /etc/default/grub /etc/default/limine
    /home/wilhelmina/.config/fish/config.fish /sys/class/dmi/id/product_serial /etc/rocm/new.conf /srv/unheard-of
""".split()
LAUNCHER = f"""#!/bin/bash
export HSA_OVERRIDE_GFX_VERSION=10.3.0 DB_PASSWORD={PHRASE}  # {PHRASE}
export ROCM_PATH=$(ask --password {PHRASE})
cat <<END
{PHRASE}
END
[ "$DB_PASSWORD" = {PHRASE} ] && export HSA_XNACK=0
exec /home/wilhelmina/thesisdraft/train --api-key {PHRASE} --note={PHRASE} {PHRASE} --host 10.23.45.67
"""


def crowded(root):
    m = Machine(root).gpus(Card("gfx1031", unique_id=SERIAL)).rocm().ollama().venv().torch().user("wilhelmina", True)
    m.file("/proc/sys/kernel/hostname", "orchid07.faculty.example\n").file(
        "/proc/cmdline", f"ip=10.23.45.67 key={PHRASE}"
    )
    m.env(ROCR_VISIBLE_DEVICES=f"GPU-{SERIAL:x}").file("/home/wilhelmina/.bashrc", "export HSA_XNACK=1\n")
    m.file("/home/wilhelmina/run.sh", LAUNCHER, 0o755).link("/opt/rocm-orchid07", f"/net/10.23.45.67/{WORD}")
    code = binaries.bundle(["gfx1030"], code=PHRASE.encode())
    sections = {".hip_fatbin": code, ".rodata": PHRASE.encode()}
    m.file(
        "/home/wilhelmina/thesisdraft/train",
        binaries.elf([], [f"lib{WORD}.so"], "/home/wilhelmina/lib", sections=sections),
    )
    m.unit("ollama", f'Environment="DB_PASSWORD={PHRASE}" HSA_XNACK=0', f"Description={PHRASE}", drop_in="thesisdraft")
    m.unit("ollama", "EnvironmentFile=/etc/ollama.env", f"ExecStartPre=/bin/echo {PHRASE}", drop_in="more")
    m.file("/etc/ollama.env", "HIP_VISIBLE_DEVICES=0\n").process(9, "/usr/local/bin/ollama", DB_PASSWORD=PHRASE)
    m.file("/proc/9/cmdline", f"/usr/local/bin/ollama\0--key\0{PHRASE}\0")
    m.package("thesisdraft", "1", Description=PHRASE).package(
        "rocblas", "6.4.0", Maintainer="wilhelmina", Description=PHRASE
    )
    mirror = f"https://wilhelmina:{PHRASE}@orchid07.faculty.example/{WORD}"
    m.record(
        choices={"python_mirror": mirror, "extra_variables": {"DB_PASSWORD": PHRASE}},
        runtime={"groups": {"render": ["wilhelmina"]}},
    )
    m.file(
        "/etc/apt/sources.list.d/gpulab-rocm-rocm.sources",
        f"Types: deb\nURIs: {mirror}\nSuites: noble\nComponents: main\n",
    )
    m.file("/etc/slurm/slurm.conf", f"NodeName=orchid[01-09] NodeAddr=10.23.45.67 Gres=gpu:1\nStoragePass={PHRASE}\n")
    m.file("/sys/class/dmi/id/product_serial", "PZX1234567\n").file("/usr/sbin/slurmd").file("/usr/bin/docker")
    engines.docker(m, variables=[f"DB_PASSWORD={PHRASE}"], Hostname="orchid07")
    boots.grub(m, boots.menu_entry(f"ro ip=10.23.45.67 key={PHRASE} amdgpu.runpm=0"))
    logs.booted(m)
    fault = "[gfxhub] page fault (src_id:0 ring:24 vmid:8 pasid:32770, for process thesisdraft pid 9 thread thesisdraft pid 9)"
    logs.plant(m, f"eth0: {PHRASE} 52:54:00:ab:cd:ef", f"amdgpu {FIRST}: amdgpu: {fault}")
    m.ask(workloads=["/home/wilhelmina/run.sh", "/srv/venv", "/usr/local/bin/ollama"], services=["ollama"])
    recorded.gpu_tried(m, account="wilhelmina")
    return m


def archive_of(machine, asked, **more):
    made = capturing.capture(str(machine.root), asked, **more)
    return gzip.decompress(archive.packed(archive.with_its_list(made.files)))


def leaks(data):
    """In the archive as it is, and in what is packed or widened inside it."""
    with tarfile.open(fileobj=io.BytesIO(data)) as packed:
        inner = [packed.extractfile(each).read() for each in packed if each.name.endswith(".gz") and each.isfile()]
    texts = [each.lower().replace(b"\0", b"") for each in (data, *map(gzip.decompress, inner))]
    found = (
        re.search(b"(?s).{0,120}%b.{0,40}" % re.escape(word.lower().encode()), text)
        for word in PRIVATE
        for text in texts
        if word.lower().encode() in text
    )
    return [each[0] for each in found]


@pytest.fixture
def host(tmp_path):
    return crowded(tmp_path / "host")


def test_names_and_values_that_are_private_are_in_no_archive(host):
    user = accounts.find_user(Host(str(host.root)), "wilhelmina")
    variables = {"HOME": user.home, "DB_PASSWORD": PHRASE, "USER": user.name, "PATH": f"/{WORD}/bin", "HSA_XNACK": "1"}
    assert leaks(archive_of(host, Asked(**host.options))) == []
    assert leaks(archive_of(host, Asked(**{**host.options, "caller": Caller(user, variables)}))) == []


def test_the_record_of_a_try_is_scrubbed_too(host):
    variables = {"DB_PASSWORD": PHRASE, "ROCR_VISIBLE_DEVICES": f"GPU-{SERIAL:x}"}
    last = LastTry(WORD, ["/home/wilhelmina/thesisdraft/train"], "failed", variables=variables, causes=[WORD])
    data = archive_of(host, Asked(**host.options), trials=capturing.OwnTrials(last))
    assert b'"result": "failed"' in data
    assert leaks(data) == []


def test_the_ids_in_the_record_of_a_try_stay_readable():
    suspects = [suspect for message in MESSAGES for suspect in message.suspects]
    ids = [each.id for each in (*rules_for(None), *MESSAGES, *suspects)] + ["torch product", "jax convolution"]
    assert list(map(Names(), ids)) == ids


def test_that_host_keeps_its_findings(host):
    assert difference(str(host.root), Asked(**host.options)) is None


def test_secrets_at_the_end_of_every_kind_of_file_are_in_no_archive(host, monkeypatch):
    for path in OTHER_KINDS:
        host.append(path, "")
    files = [path for path in host.root.rglob("*") if path.is_file() and not path.is_symlink()]
    for path in (path for path in files if path.suffix != ".json" or path.name == "a.json"):
        path.write_bytes(
            path.read_bytes() + "\n".join(["", *LINES, ""]).encode()
            if path.stat().st_size
            else "\n".join(["0", *LINES, ""]).encode()
        )
    paths = [f"/{path.relative_to(host.root)}" for path in files]
    gather = _inspection.gather

    def with_a_probe_that_reads_all(reader, asked):
        for path in paths:
            reader.read(path, private=True)
        return gather(reader, asked)

    monkeypatch.setattr(_inspection, "gather", with_a_probe_that_reads_all)
    for rows in (table.TEXTS, table.RECORDS, table.BINARIES):
        assert set(rows) - {found[0] for path in paths if (found := table.row_for(rows, [path]))} == set()
    assert leaks(archive_of(host, Asked(**host.options))) == []


def test_what_systemd_says_is_scrubbed_as_a_unit_is(host, monkeypatch):
    lines = [("Environment", f'"DB_PASSWORD={PHRASE}"'), ("Environment", '"HSA_XNACK=0"'), ("User", "wilhelmina")]
    loaded = manager.Loaded("loaded", False, ["/etc/systemd/system/ollama.service"], lines, "exit-code")
    monkeypatch.setattr(
        manager, "_of_the_running_system", lambda reader, _names: {} if reader.capture else {"ollama.service": loaded}
    )
    data = archive_of(host, Asked(**host.options))
    assert b"exit-code" in data
    assert leaks(data) == []
    assert difference(str(host.root), Asked(**host.options)) is None


def test_a_certificate_is_not_kept_and_is_still_known_to_be_enrolled(machine):
    machine.gpus("gfx1030").dkms().secure_boot(enrolled=True)
    machine.file("/var/lib/dkms/mok.pub", b"-----BEGIN CERTIFICATE-----\n%b\n-----END" % base64.b64encode(b"our key"))
    files = capturing.capture(str(machine.root), Asked()).files
    assert files["var/lib/dkms/mok.pub"] == files["sys/firmware/efi/mok-variables/MokListRT"] == b"(certificate 0)"


@pytest.mark.skipif(os.getuid() != 0, reason="needs root")
def test_root_captures_nothing_through_a_students_link_that_the_student_could_not_read(machine):
    machine.gpus("gfx1030").user("ada", True).file("/etc/closed", "export HSA_XNACK=54321\n", 0o600)
    machine.link("/home/ada/.bashrc", "/etc/closed")
    os.chown(machine.path("/home/ada"), 54321, 54321)
    files = capturing.capture(str(machine.root), Asked(**machine.options)).files
    assert [name for name, data in files.items() if b"HSA_XNACK" in data] == []


@pytest.mark.parametrize("account", ["ada", "student", "ubuntu", "j.smith", "s1234567", "204711"])
def test_an_account_has_one_other_name_whatever_its_own(machine, account):
    machine.gpus("gfx1031").rocm().user(account, False).file(f"/home/{account}/.bashrc", "export HSA_XNACK=1\n")
    files = capturing.capture(str(machine.root), Asked(**machine.options)).files
    assert files["etc/passwd"] == b"usera:x:54321:54321::/home/usera:/bin/bash\n"
    assert files["home/usera/.bashrc"] == b"export HSA_XNACK=1\n"
    assert b"ID=ubuntu" in files["etc/os-release"]
    assert difference(str(machine.root), Asked(**machine.options)) is None


@pytest.mark.parametrize(
    "text",
    [
        "/opt/rocm-6.4.0/lib/librocblas.so.4.4.60400",
        "gfx90a:xnack-",
        PHRASE,
        "0000:03:00.0",
        "2026-01-31T23:59:59Z",
        "https://repo.radeon.com/rocm/apt/6.4",
        "amdgpu.ppfeaturemask=0xfff7ffff",
    ],
)
def test_what_is_public_stays(text):
    assert Names()(text) == text


def test_a_word_has_one_stand_in_and_no_other_word_has_that():
    assert Names()("/srv/orchid/tulip/orchid") == "/srv/anona/anonb/anona"


def test_a_word_in_hex_never_becomes_a_decimal_number(monkeypatch):
    """A mask that lacks its 0x has to stay invalid, whatever is drawn for it."""
    monkeypatch.setattr("os.urandom", lambda size: b"\x12" * size)
    assert Names()("fff7bfff") == "f2121212"
