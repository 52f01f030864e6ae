#!/usr/bin/env bash
# Installs what is missing: system packages, then pss and its Python packages into .venv.
# With --dev, also torch and the tools that check the code. With --tests, also the programs,
# languages and fonts that only the tests use.
set -euo pipefail
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null; }
has_font() { [[ $(find /usr/share/fonts -name "$1" 2>/dev/null) ]]; }
has_language() { tesseract --list-langs 2>/dev/null | grep -x "$1" >/dev/null; }

missing=()
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
has tesseract || missing+=(tesseract-ocr)
has java || missing+=(default-jre-headless)
has mvn || missing+=(maven)
has_font LiberationSans-Regular.ttf || missing+=(fonts-liberation)
has_font DejaVuSerif-Bold.ttf || missing+=(fonts-dejavu-core)
if [[ ${1-} == --tests ]]; then
    for program in chromium docker-compose kcat openssl prometheus; do has $program || missing+=($program); done
    for language in ara chi_sim deu heb jpn jpn_vert kor rus; do
        has_language $language || missing+=(tesseract-ocr-${language/_/-})
    done
    has_font wqy-microhei.ttc || missing+=(fonts-wqy-microhei)
fi

if ((${#missing[@]})); then
    if ! has apt-get; then
        echo "Install your system's packages for these, then try again: ${missing[*]}" >&2
        exit 1
    fi
    echo "Installing ${missing[*]}" >&2
    root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || root=(sudo "${root[@]}")
    "${root[@]}" apt-get update -qq
    "${root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

# A copy of pyproject.toml records each set of packages that is installed and up to date.
packages=. record=.venv/installed.toml
if [[ ${1-} ]]; then
    packages='.[dev]' record=.venv/installed-dev.toml
fi
if ! cmp -s pyproject.toml $record; then
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pss needs Python 3.11 or later")'
    echo "Installing pss into .venv" >&2
    python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check uv
    .venv/bin/uv pip install --quiet --compile-bytecode --python .venv --editable "$packages"
    tee $record .venv/installed.toml <pyproject.toml >/dev/null
fi
# Each service and each of its reading processes then starts sooner.
.venv/bin/python -m compileall -q pss_cli pss_inference streams training
.venv/bin/python -c 'from streams.local.broker import fetch_kafka; fetch_kafka()'
