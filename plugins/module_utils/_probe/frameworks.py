"""Which platform a Python framework was built for, from its metadata read as text."""

from __future__ import annotations

import re

from .host import Host
from .model import Framework, Platform

_TENSORFLOWS: dict[str, Platform] = {"tensorflow_rocm": "rocm", "tensorflow_cpu": "cpu", "tensorflow": "cuda"}


def probe(host: Host, folder: str) -> list[Framework]:
    """`folder` is an environment, its site-packages, or a package in there."""
    sites = host.glob(f"{folder}/lib/python*/*-packages", f"{folder}/lib64/python*/site-packages")
    inside = re.match(r"(.*)/(?:torch|tensorflow)(?:/lib)?$", folder)
    places = dict.fromkeys(host.real(site) or site for site in (*sites, inside[1] if inside else folder))
    return [found for site in places for found in (_torch(host, site), _tensorflow(host, site)) if found]


def _torch(host: Host, site: str) -> Framework | None:
    text = host.read(f"{site}/torch/version.py") or ""
    values = dict(re.findall(r"""^(\w+)\s*(?::[^=\n]+)?=\s*['"]([^'"\n]+)['"]""", text.lstrip("\ufeff"), re.MULTILINE))
    version = values.get("__version__") or _distribution_version(host, site, "torch")
    if not text and not version:
        return None
    tag = (version or "").partition("+")[2]
    if values.get("hip") or tag.startswith("rocm"):
        return Framework("torch", version, "rocm", ".".join((values.get("hip") or tag[4:]).split(".")[:2]))
    # PyPI's Linux wheels carry no tag, and are CUDA builds.
    cuda = values.get("cuda") if text else tag != "cpu"
    return Framework("torch", version, "cuda" if cuda else "cpu")


def _tensorflow(host: Host, site: str) -> Framework | None:
    build = host.read(f"{site}/tensorflow/python/platform/build_info.py") or ""
    flags = dict(re.findall(r"""is_(cuda|rocm)_build['"]\s*[,:]\s*(True|False)""", build))
    for name, platform in _TENSORFLOWS.items():
        version = _distribution_version(host, site, name)
        if version:
            stated: Platform = next((each for each, value in flags.items() if value == "True"), "cpu")
            return Framework("tensorflow", version, stated if flags else platform)
    return None


def _distribution_version(host: Host, site: str, name: str) -> str | None:
    metadata = host.first(f"{site}/{name}-*.dist-info")
    return metadata[len(f"{site}/{name}-") : -len(".dist-info")] if metadata else None
