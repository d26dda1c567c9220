# shellcheck shell=bash
# Set-up shared by the demo, the tests, the benchmarks and CI. Source it from the top of the checkout.

# Print the packages that scripts/packages.txt lists for the given purposes on this architecture.
packages_for() {
    local purpose package architecture
    while read -r purpose package architecture; do
        if [[ " $* " == *" $purpose "* && ${architecture:-$(uname -m)} == "$(uname -m)" ]]; then
            echo "$package"
        fi
    done < <(sed 's/#.*//' scripts/packages.txt)
}

is_installed() {
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# Ubuntu 22.04, say, has no Zydis 4, and the build copes with that.
is_available() {
    [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]
}

# Install the missing packages for the given purposes.
install_packages() {
    local package missing=() available=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu: install the equivalents of scripts/packages.txt yourself." >&2
        return
    fi
    for package in $(packages_for "$@"); do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null || ! { sudo -n true 2>/dev/null || sudo -v; }; then
            echo "Some packages are missing. Run this as root, then try again:" >&2
            echo "    apt-get update && apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    for package in "${missing[@]}"; do
        if is_available "$package"; then
            available+=("$package")
        else
            echo "This release has no package $package; going on without it." >&2
        fi
    done
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${available[@]}" >/dev/null
}

# build_project DIRECTORY TARGET [CMAKE_OPTION...]
build_project() {
    local directory=$1 target=$2
    shift 2
    cmake -S . -B "$directory" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF "$@"
    cmake --build "$directory" --target "$target" --parallel "$(nproc)"
    [[ ! -e $directory/no-tracer.txt ]] || cat "$directory/no-tracer.txt" >&2
}
