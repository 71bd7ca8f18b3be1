"""Builds a host as a tree of files, so that a test reads as the description of a machine."""

import hashlib
import json
import os
import shutil
import signal
from dataclasses import dataclass, field

from ansible_collections.gpulab.rocm.plugins.module_utils._change.changes import Changes
from ansible_collections.gpulab.rocm.plugins.module_utils._change.runtime import environment, runtime
from ansible_collections.gpulab.rocm.plugins.module_utils._change.tensile import tensile_library
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.binary import executable_zip
from ansible_collections.gpulab.rocm.plugins.module_utils._inspection import inspect_to_report
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import decode, plain
from ansible_collections.gpulab.rocm.plugins.module_utils._model.policy import Policy
from ansible_collections.gpulab.rocm.plugins.module_utils._model.published import published
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.asked import Asked
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _facts, _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import shared
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans.parts import PARTS
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans.plan import for_tasks
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans.run import Rehearsal

from lab.hardware import Card, pci_address, write_sysfs
from unit import binaries

FIRST, SECOND = pci_address(0), pci_address(1)
KERNEL = "6.12.0-1"
COVERED = ("gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1102")
LIBRARY = "/opt/rocm-6.4.0/lib/rocblas/library"
STATE = "/var/lib/gpulab-rocm/state.json"
CODE = executable_zip.pack({"__main__.py": b"print(1)"})  # the real code takes a second to compile
MULTIARCH = "/usr/lib/x86_64-linux-gnu"
SYSTEMS = {
    "ubuntu-22.04": "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=22.04\nUBUNTU_CODENAME=jammy",
    "ubuntu-24.04": "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=24.04\nUBUNTU_CODENAME=noble",
    "mint-22": 'ID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_ID=22\nUBUNTU_CODENAME=noble',
    "debian-12": "ID=debian\nVERSION_ID=12\nVERSION_CODENAME=bookworm",
    "debian-13": "ID=debian\nVERSION_ID=13\nVERSION_CODENAME=trixie",
    "forky": "ID=debian\nVERSION_CODENAME=forky",
    "rocky-9.4": 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"',
    "sles-15.6": 'ID="sles"\nID_LIKE="suse"\nVERSION_ID="15.6"',
    "fedora-43": "ID=fedora\nVERSION_ID=43",
    "arch": "ID=arch",
}
# With those that `site` has no ROCm for.
OS_RELEASES = {
    **SYSTEMS,
    "alpine": "ID=alpine\nVERSION_ID=3.22.0",
    "debian-11": "ID=debian\nVERSION_ID=11\nVERSION_CODENAME=bullseye",
    "steamos": "ID=steamos\nID_LIKE=arch",
    "nixos": 'ID=nixos\nVERSION_ID="25.05"',
}


def os_release(name):
    distribution, _dash, version = name.partition("-")
    like = {"rocky": "rhel", "almalinux": "rhel", "centos": "rhel", "sles": "suse", "ubuntu": "debian"}.get(
        distribution, ""
    )
    return (
        f"ID={distribution}\nID_LIKE={like}\n{'VERSION_ID' if version[0].isdigit() else 'VERSION_CODENAME'}={version}"
    )


def without_accounts(plan):
    """Nor search paths. Those need the programs of a live host."""
    return {name: value for name, value in plan.items() if name not in ("users", "groups", "path", "library_paths")}


def in_a_child(work, seconds=120):
    child = os.fork()
    if not child:
        try:
            signal.alarm(seconds)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return child


@dataclass
class Run:
    """The play around a plan. `pending` names the modules whose rehearsal finds something to change."""

    facts: object
    variables: dict
    check_mode: bool = False
    failure: object = None
    smoke: object = None
    tags: tuple = ()
    pending: tuple = ()
    use: object = None
    rehearsed: list = field(default_factory=list)

    def gather(self):
        pass

    def selects(self, role):
        return not self.tags or role in self.tags

    def has_file(self, path):
        return os.path.exists(path)

    def rehearse(self, call):
        self.rehearsed.append(call.module.rpartition(".")[2])
        return Rehearsal(self.rehearsed[-1] not in self.pending, self.rehearsed[-1] in self.pending)

    def plan(self, part):
        return for_tasks(PARTS[part](self))


class Machine:
    def __init__(self, root):
        self.root = root
        self.options = {"users": ()}
        self.searches = False  # for programs that an override would break, which takes a process for each account
        self.system("ubuntu-24.04").file("/proc/sys/kernel/osrelease", KERNEL).file("/var/lib/dpkg/status", "")
        self.path("/var/tmp").mkdir(exist_ok=True)
        self.file("/proc/meminfo", "MemTotal: 33554432 kB\n")
        self.file("/usr/lib/gcc/x86_64-linux-gnu/13/crtbegin.o").file("/usr/include/c++/13/cmath")

    def path(self, path):
        return self.root / path.lstrip("/")

    def file(self, path, content="", mode=None):
        target = self.path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        if mode is not None:
            target.chmod(mode)
        return self

    def files(self, folder, contents):
        for name, content in contents.items():
            self.file(f"{folder}/{name}", content)
        return self

    def append(self, path, text):
        return self.file(path, (self.path(path).read_text() if self.path(path).exists() else "") + text)

    def link(self, path, target):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).unlink(missing_ok=True)
        self.path(path).symlink_to(target)
        return self

    def remove(self, path):
        target = self.path(path)
        shutil.rmtree(target) if target.is_dir() and not target.is_symlink() else target.unlink()
        return self

    def system(self, name):
        return self.file("/etc/os-release", SYSTEMS.get(name) or os_release(name))

    def gpus(self, *cards):
        for folder in ("sys", "dev"):
            shutil.rmtree(self.root / folder, ignore_errors=True)
        for device in write_sysfs(self.root / "sys", [Card(each) if isinstance(each, str) else each for each in cards]):
            self.file(device, mode=0o660)
        return self

    def user(self, name, in_device_group):
        """The devices belong to whichever group runs the tests, which here goes by the name render."""
        gid = os.getgid() or 993
        for device in self.root.glob("dev/**/*"):
            os.chown(device, -1, gid)
        self.append("/etc/passwd", f"{name}:x:54321:54321::/home/{name}:/bin/bash\n")
        self.file("/etc/group", f"render:x:{gid}:{name if in_device_group else ''}\n")
        return self.ask(users=[name])

    def package(self, name, version, status="installed", **fields):
        fields = {"Package": name, "Status": f"install ok {status}", "Version": version, **fields}
        return self.append("/var/lib/dpkg/status", "".join(f"{key}: {text}\n" for key, text in fields.items()) + "\n")

    def blas(self, folder, targets=COVERED, kernels=None, soname="librocblas.so.4", library=None, **tensile):
        self.file(f"{folder}/{soname}", binaries.elf(kernels or targets))
        for gfx in targets:
            self.files(library or f"{folder}/rocblas/library", binaries.tensile_set(gfx, **tensile))
        return self

    def rocm(self, version="6.4.0", path=None, link=True, packaged=False, **blas):
        """A classic install with a compiler."""
        path, major = path or f"/opt/rocm-{version}", version.split(".")[0]
        self.file(f"{path}/.info/version", f"{version}-47\n").file(f"{path}/lib/libamdhip64.so.{major}", binaries.elf())
        self.files(
            path, dict.fromkeys(["bin/hipcc", "amdgcn/bitcode/ocml.bc", "lib/cmake/rocblas/rocblas-config.cmake"], "")
        )
        self.blas(f"{path}/lib", **blas)
        if packaged:
            self.rocm_packages(version, versioned=packaged == "versioned")
        if link:
            self.link("/etc/alternatives/rocm", path).link("/opt/rocm", "/etc/alternatives/rocm")
            self.file("/etc/ld.so.conf", "include ld.so.conf.d/*.conf\n")
            self.file("/etc/ld.so.conf.d/rocm.conf", "/opt/rocm/lib\n/opt/rocm/lib64\n")
        return self

    def rocm_packages(self, version="6.4.0", versioned=True):
        """Without them, `site` can add nothing to an install."""
        for name in ("rocm-core", "rocm-hip-runtime", "rocblas", "rocm-hip-runtime-dev", "rocblas-dev", "hipblas-dev"):
            self.package(name + (version if versioned else ""), f"{version}.60400-47~24.04")
        return self

    def therock(self, series, targets, version="0-1"):
        """With the packages and the links that AMD's give it."""
        top = f"/opt/rocm/core-{series}"
        self.rocm(f"{series}.0", top, link=False, targets=targets).link("/opt/rocm/core", top)
        for name in ("bin", "lib"):
            self.link(f"/opt/rocm/{name}", f"{top}/{name}")
        for target in targets:
            for stem in ("amdrocm", "amdrocm-core-dev"):
                self.package(f"{stem}{series}-{target}", f"{series}.{version}")
        return self

    def trixie(self):
        self.system("debian-13").package("librocblas0", "5.5.1+dfsg-7").package("libamdhip64-5", "5.7.1-6")
        self.package("libhsa-runtime64-1", "6.1.2-3").file(f"{MULTIARCH}/libamdhip64.so.5", binaries.elf())
        self.file(f"{MULTIARCH}/librocblas.so.0.1", binaries.elf(["gfx803", *COVERED]))
        folder = f"{MULTIARCH}/rocblas/2.47.0/library"
        for gfx in ("gfx803", *COVERED):
            self.files(
                folder,
                dict.fromkeys([f"TensileLibrary_{gfx}.co", f"Kernels.so-000-{gfx}.hsaco"], binaries.code_object(gfx)),
            )
        return self.file(f"{folder}/TensileLibrary.dat", b"\xc1 must never be decoded")

    def env(self, **variables):
        return self.append("/etc/environment", "".join(f"{name}={value}\n" for name, value in variables.items()))

    def program(self, path, targets=(), needed=("libamdhip64.so.6",), **dynamic):
        return self.file(path, binaries.elf(targets, needed, **dynamic)).ask(workloads=[path])

    def unit(self, name, *lines, drop_in=None):
        path = f"/etc/systemd/system/{name}.service" + (f".d/{drop_in}.conf" if drop_in else "")
        return self.file(path, "\n".join(["[Service]", *lines, ""]))

    def ollama(self, targets=COVERED):
        """With its own ROCm, its account, and its unit. Nothing is listed."""
        folder = "/usr/local/lib/ollama/rocm"
        self.file("/usr/local/bin/ollama", binaries.elf()).file(f"{folder}/libamdhip64.so.6", binaries.elf())
        self.file(f"{folder}/libggml-hip.so", binaries.elf(targets, ["libamdhip64.so.6", "librocblas.so.4"]))
        self.blas(folder, targets).append("/etc/passwd", "ollama:x:997:54322::/usr/share/ollama:/bin/false\n")
        return self.unit("ollama", "ExecStart=/usr/local/bin/ollama serve", "User=ollama")

    def python(self, version):
        """It becomes the system's default. The tree belongs to whoever runs the tests, who here goes by keeper."""
        self.file(f"/usr/bin/python{version}", binaries.elf()).link("/usr/bin/python3", f"python{version}")
        self.append("/etc/passwd", f"keeper:x:{os.getuid()}:{os.getgid()}::/root:/bin/bash\n")
        return self.file(f"/usr/lib/python{version}/ensurepip/__main__.py")

    def venv(self, path="/srv/venv"):
        if not self.path("/usr/bin/python3.12").exists():
            self.python("3.12")
        self.file(f"{path}/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\n")
        self.link(f"{path}/bin/python", "/usr/bin/python3")
        return self.file(f"{path}/lib/python3.12/site-packages/pip-25.0.dist-info/METADATA")

    def wheel(self, name, version, files=(), venv="/srv/venv"):
        site = f"{venv}/lib/python3.12/site-packages"
        return self.file(f"{site}/{name}-{version}.dist-info/METADATA").files(site, dict(files)).ask(workloads=[venv])

    def process(self, pid, program, holds_kfd=True, unit=None, uid=54321, **variables):
        files = {
            "status": f"Uid:\t{uid}\t{uid}\n",
            "cmdline": f"{program}\0",
            "environ": "".join(f"{name}={value}\0" for name, value in {"LANG": "C", **variables}.items()),
            "cgroup": f"0::/system.slice/{unit}.service\n" if unit else "0::/user.slice\n",
        }
        self.files(f"/proc/{pid}", files).link(f"/proc/{pid}/exe", program)
        return self.link(f"/proc/{pid}/fd/3", "/dev/kfd" if holds_kfd else "/dev/null")

    def torch(self, version="2.5.1+rocm6.2", targets=COVERED, venv="/srv/venv"):
        site = f"{venv}/lib/python3.12/site-packages"
        hip, cuda = ("'6.2.41133'", None) if "rocm" in version else (None, "'12.4'" if "cpu" not in version else None)
        self.file(f"{site}/torch/version.py", f"__version__ = '{version}'\ncuda: Optional[str] = {cuda}\nhip = {hip}\n")
        if self.path(f"{venv}/pyvenv.cfg").exists():
            for earlier in self.path(site).glob("torch-*"):
                shutil.rmtree(earlier)
            self.wheel("torch", version, venv=venv)
        if hip:
            needed = ["libamdhip64.so", "librocblas.so"]
            self.file(f"{site}/torch/lib/libtorch_hip.so", binaries.elf([*targets, "gfx1031"], needed, rpath="$ORIGIN"))
            self.file(f"{site}/torch/lib/libamdhip64.so", binaries.elf()).blas(
                f"{site}/torch/lib", targets, soname="librocblas.so"
            )
        return self.ask(workloads=[venv])

    def kernel(self, release=KERNEL, headers=True, dkms=False):
        self.file(f"/boot/vmlinuz-{release}").file(f"/lib/modules/{release}/modules.builtin")
        if headers:
            self.file(f"/lib/modules/{release}/build/Makefile")
        return self.file(f"/lib/modules/{release}/updates/dkms/amdgpu.ko.xz") if dkms else self

    def dkms(self, loaded=True):
        self.file("/usr/src/amdgpu-6.10.5/dkms.conf").kernel(dkms=True)
        return self.file("/sys/module/amdgpu/version", "6.10.5") if loaded else self

    def secure_boot(self, enrolled):
        self.file("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", b"\6\0\0\0\1")
        self.file("/var/lib/dkms/mok.pub", "our key")
        return self.file("/sys/firmware/efi/mok-variables/MokListRT", "a key, our key" if enrolled else "a key")

    def ask(self, **options):
        self.options.update(options)
        return self

    def facts(self, environments=(), owners=(), search=False, **policy):
        options = {"environments": environments, "owners": owners, "search_breakable": search, **self.options}
        return inspect_to_report(Host(str(self.root)), Asked(**options, policy=Policy(**policy)))

    def ids(self, **policy):
        return [finding.id for finding in self.facts(**policy).findings]

    def run(self, variables, **play):
        """By the controller's own way: variables checked, facts made plain and revived."""
        checked = _variables.validate(variables)
        asked = shared.asked(checked)
        search = asked.search_breakable and self.searches
        facts = self.facts(asked.environments, asked.owners, search, **shared.policy(checked)._asdict())
        return Run(_facts.revive(plain(published(facts))), checked, **play)

    def plan(self, part, **variables):
        return self.run(variables).plan(part)

    def changes(self, check_mode=False):
        return Changes(Host(str(self.root)), check_mode)

    def record(self, **sections):
        return self.file(STATE, json.dumps({"schema": 1, **sections}))

    def add_tensile(self, **request):
        tensile_library.ensure(self.changes(), tensile_library.WantedFolder(LIBRARY, "gfx1031", **request))
        return self

    def set_environment(self, check_mode=False, **variables):
        """The rocm_runtime role, but for accounts and search paths. Returns the module's result."""
        arguments = self.plan("runtime", **variables)["arguments"]
        if arguments is None:
            return {"changed": False}
        wanted = decode(environment.Wanted, without_accounts(arguments), exact=False)
        return environment.ensure(self.changes(check_mode), wanted, "state" not in arguments)

    def serve(self, check_mode=False, **variables):
        """All of the rocm_runtime role, but for accounts and search paths. `served` holds the module's result."""
        given = self.plan("runtime", **variables)["arguments"] or {}
        archive = self.root.parent / "command.zip"
        archive.write_bytes(CODE)
        command = {"command_source": hashlib.sha256(CODE).hexdigest(), "command_archive": str(archive)}
        self.served = runtime.carry_out(self.changes(check_mode), {**without_accounts(given), **command})
        return self

    def snapshot(self):
        return {
            str(path.relative_to(self.root)): os.readlink(path)
            if path.is_symlink()
            else path.is_file() and path.read_bytes()
            for path in self.root.rglob("*")
        }
