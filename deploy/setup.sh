#!/usr/bin/env bash
# Installs what is missing: system packages, then pss and its Python packages into .venv.
# With --tests, also the programs that only the tests use.
set -euo pipefail
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null; }
has_font() { [[ $(find /usr/share/fonts ~/Library/Fonts -name "$1" 2>/dev/null) ]]; }

debian=() homebrew=()
need() { debian+=("$1"); homebrew+=("$2"); }
has python3 && python3 -c 'import ensurepip' 2>/dev/null || need python3-venv python
has tesseract || need tesseract-ocr tesseract
java -version >/dev/null 2>&1 || need default-jre-headless openjdk
has mvn || need maven maven
has_font LiberationSans-Regular.ttf || need fonts-liberation font-liberation
has_font DejaVuSerif-Bold.ttf || need fonts-dejavu-core font-dejavu
if [[ ${1-} == --tests ]]; then has kcat || need kcat kcat; fi

if ((${#debian[@]})); then
    if has apt-get; then
        echo "Installing ${debian[*]}" >&2
        root=(env DEBIAN_FRONTEND=noninteractive)
        ((EUID == 0)) || root=(sudo "${root[@]}")
        "${root[@]}" apt-get update -qq
        "${root[@]}" apt-get install -y -qq --no-install-recommends "${debian[@]}" >/dev/null
    elif has brew; then
        brew install "${homebrew[@]}"
    else
        echo "Install your system's packages for these, then try again: ${debian[*]}" >&2
        exit 1
    fi
fi

if ! cmp -s pyproject.toml .venv/installed.toml; then
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pss needs Python 3.11 or later")'
    echo "Installing pss into .venv" >&2
    python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check uv
    .venv/bin/uv pip install --quiet --python .venv --editable '.[dev]'
    cp pyproject.toml .venv/installed.toml
fi
.venv/bin/python -c 'from streams.broker import fetch_kafka; fetch_kafka()'
