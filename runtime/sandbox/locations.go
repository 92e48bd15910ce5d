package sandbox

import "slices"

// These tables say where systems and toolchains keep their files. A path may start with a variable.
// The path is left out if that variable is not set and has no entry in variableDefaults.

// systemFolders can be read by every process. /var and /run are not listed whole, because services keep their data
// and their sockets there, and a read-only mount does not stop a connection to a socket.
var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap",
	"/etc/resolv.conf", "/var/lib/dpkg", "/var/lib/ca-certificates", "/var/cache/fontconfig",
	"/var/lib/sss/mc", "/var/lib/sss/pipes/nss", // These resolve the names of users in a directory service.
	"/nix/store", "/nix/var/nix/profiles", "/run/current-system", "/gnu/store", "/home/linuxbrew/.linuxbrew",
	"/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library/Developer", "/Library/Frameworks",
	"/Library/Java", "/Library/Apple", "/Library/Preferences", "/Applications", "/private/var/db/timezone",
	"/private/var/db/dyld", "/private/var/select",
}

// systemSecrets are hidden when muster runs as root, who could read them.
var systemSecrets = []string{
	"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", "/etc/letsencrypt",
	"/etc/ssh/ssh_host_rsa_key", "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key", "/etc/krb5.keytab",
	"/etc/kubernetes", "/etc/rancher", "/etc/wireguard", "/etc/NetworkManager/system-connections", "/etc/apt/auth.conf.d",
}

// variableDefaults are the values that tools assume for the variables that are not set.
var variableDefaults = map[string]string{
	"XDG_CACHE_HOME": "$HOME/.cache", "XDG_CONFIG_HOME": "$HOME/.config",
	"XDG_DATA_HOME": "$HOME/.local/share", "XDG_STATE_HOME": "$HOME/.local/state",
	"GOPATH": "$HOME/go", "GOBIN": "$GOPATH/bin", "GOMODCACHE": "$GOPATH/pkg/mod", "GOCACHE": "$XDG_CACHE_HOME/go-build",
	"GOENV": "$XDG_CONFIG_HOME/go/env", "CARGO_HOME": "$HOME/.cargo", "RUSTUP_HOME": "$HOME/.rustup",
	"PYENV_ROOT": "$HOME/.pyenv", "PIP_CACHE_DIR": "$XDG_CACHE_HOME/pip", "UV_CACHE_DIR": "$XDG_CACHE_HOME/uv",
	"NVM_DIR": "$HOME/.nvm", "VOLTA_HOME": "$HOME/.volta", "npm_config_cache": "$HOME/.npm",
	"PNPM_HOME": "$XDG_DATA_HOME/pnpm", "YARN_CACHE_FOLDER": "$XDG_CACHE_HOME/yarn", "BUN_INSTALL": "$HOME/.bun",
	"COREPACK_HOME": "$XDG_CACHE_HOME/node/corepack", "DENO_DIR": "$XDG_CACHE_HOME/deno",
	"MISE_DATA_DIR": "$XDG_DATA_HOME/mise", "ASDF_DATA_DIR": "$HOME/.asdf", "SDKMAN_DIR": "$HOME/.sdkman",
	"RBENV_ROOT": "$HOME/.rbenv", "GRADLE_USER_HOME": "$HOME/.gradle", "CCACHE_DIR": "$XDG_CACHE_HOME/ccache",
	"PLAYWRIGHT_BROWSERS_PATH": "$XDG_CACHE_HOME/ms-playwright", "NPM_CONFIG_USERCONFIG": "$HOME/.npmrc",
	"GIT_CONFIG_GLOBAL": "$HOME/.gitconfig", "NETRC": "$HOME/.netrc",
}

// writtenFolderVariables name folders that tools must be able to write. Each gets a private folder in its place.
var writtenFolderVariables = []string{
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
	"GOPATH", "CARGO_HOME", "GRADLE_USER_HOME", "BUN_INSTALL",
}

// toolchainFolders hold programs and libraries that the user has installed.
// None of them may hold a credential. If a tool's folder has one, as Cargo's has, only safe subfolders are listed.
var toolchainFolders = []string{
	"$HOME/.local/bin", "$HOME/.local/lib", "$HOME/.local/pipx", "$XDG_DATA_HOME/pipx",
	"$MISE_DATA_DIR", "$ASDF_DATA_DIR", "$HOME/.pixi/bin", "$HOME/.pixi/envs",
	"$GOROOT", "$GOBIN", "$HOME/sdk", "$HOME/.goenv",
	"$CARGO_HOME/bin", "$RUSTUP_HOME",
	"$PYENV_ROOT", "$XDG_DATA_HOME/uv/python", "$XDG_DATA_HOME/uv/tools",
	"$XDG_DATA_HOME/pypoetry", "$XDG_DATA_HOME/virtualenvs",
	"$CONDA_PREFIX", "$MAMBA_ROOT_PREFIX", "$HOME/.conda/envs", "$HOME/miniconda3", "$HOME/anaconda3",
	"$HOME/miniforge3", "$HOME/mambaforge", "$HOME/micromamba",
	"$NVM_DIR", "$VOLTA_HOME", "$XDG_DATA_HOME/fnm", "$HOME/.fnm", "$HOME/.nodenv", "$PNPM_HOME",
	"$BUN_INSTALL/bin", "$BUN_INSTALL/install/global", "$HOME/.deno/bin",
	"$PLAYWRIGHT_BROWSERS_PATH", "$XDG_CACHE_HOME/Cypress", "$XDG_CACHE_HOME/puppeteer",
	"$RBENV_ROOT", "$HOME/.rvm", "$HOME/.rubies", "$HOME/.gem/ruby", "$XDG_DATA_HOME/gem/ruby",
	"$JAVA_HOME", "$SDKMAN_DIR", "$HOME/.jdks", "$HOME/.jenv", "$ANDROID_HOME", "$FLUTTER_ROOT", "$HOME/flutter",
	"$DOTNET_ROOT", "$HOME/.dotnet/tools", "$HOME/.ghcup", "$HOME/.opam", "$HOME/.elan", "$HOME/.juliaup",
}

// pnpmStore is where pnpm keeps packages.
const pnpmStore = "$PNPM_HOME/store"

// cacheFolders lists each program's download and build caches. A workspace gets a cache if the user has that folder
// or that program.
var cacheFolders = map[string][]string{
	"go":            {"$GOMODCACHE", "$GOCACHE", "$GOPATH/pkg/sumdb"},
	"golangci-lint": {"$XDG_CACHE_HOME/golangci-lint"},
	"cargo":         {"$CARGO_HOME/registry", "$CARGO_HOME/git"},
	"pip":           {"$PIP_CACHE_DIR"},
	"uv":            {"$UV_CACHE_DIR"},
	"poetry":        {"$XDG_CACHE_HOME/pypoetry"},
	"pre-commit":    {"$XDG_CACHE_HOME/pre-commit"},
	"npm":           {"$npm_config_cache/_cacache", "$XDG_CACHE_HOME/node-gyp", "$COREPACK_HOME"},
	"pnpm":          {"$XDG_CACHE_HOME/pnpm"},
	"yarn":          {"$YARN_CACHE_FOLDER", "$HOME/.yarn/berry"},
	"bun":           {"$BUN_INSTALL/install/cache"},
	"deno":          {"$DENO_DIR"},
	"mvn":           {"$HOME/.m2/repository", "$HOME/.m2/wrapper"},
	"gradle":        {"$GRADLE_USER_HOME/caches", "$GRADLE_USER_HOME/wrapper"},
	"dotnet":        {"$HOME/.nuget/packages"},
	"composer":      {"$XDG_CACHE_HOME/composer"},
	"dart":          {"$HOME/.pub-cache/hosted"},
	"mix":           {"$HOME/.hex/packages", "$HOME/.mix"},
	"zig":           {"$XDG_CACHE_HOME/zig"},
	"ccache":        {"$CCACHE_DIR"},
	"sccache":       {"$XDG_CACHE_HOME/sccache"},
}

// cacheVariables name a cache, or a folder that holds one.
var cacheVariables = []string{
	"GOMODCACHE", "GOCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache", "YARN_CACHE_FOLDER", "COREPACK_HOME",
	"DENO_DIR", "CCACHE_DIR",
}

// searchPathVariables list files and folders that programs read, such as libraries and certificates.
var searchPathVariables = []string{
	"LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH", "PYTHONPATH", "NODE_PATH", "CLASSPATH", "PERL5LIB",
	"GEM_HOME", "GEM_PATH", "PIP_FIND_LINKS", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE",
	"REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE", "AWS_CA_BUNDLE",
}

// gitSettings are the user's git configuration.
var gitSettings = []string{"$GIT_CONFIG_GLOBAL", "$XDG_CONFIG_HOME/git/config"}

// settingsWithoutTokens are the settings of toolchains that hold neither a token nor a registry.
var settingsWithoutTokens = []string{
	"$XDG_CONFIG_HOME/git/ignore", "$XDG_CONFIG_HOME/git/attributes", "$HOME/.tool-versions", "$HOME/.python-version",
	"$HOME/.nvmrc", "$HOME/.asdfrc", "$XDG_STATE_HOME/mise/trusted-configs", "$HOME/.terminfo",
}

// settingsWithTokens are the settings of toolchains that may hold a token, but name no registry.
var settingsWithTokens = []string{"$XDG_CONFIG_HOME/mise/config.toml", "$GRADLE_USER_HOME/gradle.properties"}

// registrySettings are the settings of package managers. They may name the user's registries, and hold their tokens.
var registrySettings = []string{
	"$GOENV", "$HOME/Library/Application Support/go/env", "$CARGO_HOME/config.toml", "$CARGO_HOME/config",
	"$NPM_CONFIG_USERCONFIG", "$HOME/.yarnrc", "$HOME/.yarnrc.yml", "$HOME/.bunfig.toml", "$XDG_CONFIG_HOME/pnpm/rc",
	"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf", "$HOME/.pip/pip.conf", "$XDG_CONFIG_HOME/uv/uv.toml",
	"$XDG_CONFIG_HOME/pypoetry/config.toml", "$HOME/.condarc", "$HOME/.gemrc", "$HOME/.bundle/config",
	"$HOME/.m2/settings.xml", "$HOME/.nuget/NuGet/NuGet.Config", "/etc/pip.conf", "/etc/npmrc", "/usr/etc/npmrc",
}

// registryCredentials hold nothing but tokens. Only a command that installs dependencies can read them.
var registryCredentials = []string{
	"$CARGO_HOME/credentials.toml", "$CARGO_HOME/credentials", "$XDG_CONFIG_HOME/pypoetry/auth.toml",
	"$XDG_CONFIG_HOME/composer/auth.json", "$HOME/.composer/auth.json",
}

// registryVariables may name the user's registries, or hold their tokens.
var registryVariables = slices.Concat(npmTokenVariables, npmSettingVariables, []string{
	"PIP_*", "UV_INDEX*", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "POETRY_HTTP_BASIC_*", "POETRY_REPOSITORIES_*",
	"GOPROXY", "GOSUMDB", "GOAUTH", "CARGO_REGISTRIES_*", "RUSTUP_DIST_SERVER", "BUNDLE_*", "COMPOSER_AUTH",
})

// publicRegistries can be reached without asking.
var publicRegistries = []string{
	"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org", "jsr.io", "npm.jsr.io",
	"pypi.org", "files.pythonhosted.org", "conda.anaconda.org", "repo.anaconda.com",
	"proxy.golang.org", "sum.golang.org",
	"index.crates.io", "static.crates.io", "static.rust-lang.org",
	"rubygems.org", "index.rubygems.org",
	"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org",
	"api.nuget.org", "repo.packagist.org", "repo.hex.pm", "builds.hex.pm", "pub.dev", "hackage.haskell.org",
}

// goModuleStorage is where the Go module proxy redirects to for large modules and toolchains.
const goModuleStorage = "storage.googleapis.com"
