package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file keeps an install from getting the tokens with which it could publish a package to a public registry.
// An install runs the repository's scripts, and an agent can change those. The tokens for crates.io and PyPI are always
// withheld, because no download needs them. The token for npm may be needed to download private packages, so an
// install gets it with [Request.UsersCode].

var (
	// npmSettings are the names of the settings files of npm and of the package managers that use its registry.
	npmSettings = []string{".npmrc", "npmrc", "rc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml"}
	// npmTokenVariables are the usual names for a token of npm's registry. Only a settings file gives them an effect.
	npmTokenVariables = []string{"NPM_TOKEN", "NPM_AUTH_TOKEN", "NODE_AUTH_TOKEN"}
	// npmSettingVariables are the variables with which those package managers can be configured in place of a file.
	npmSettingVariables = []string{"NPM_CONFIG_*", "YARN_*", "COREPACK_NPM_*", "BUN_CONFIG_*"}
	// pypiAndCratesVariables hold a log-in for PyPI or crates.io, although their names look like a private registry's.
	pypiAndCratesVariables = []string{"POETRY_HTTP_BASIC_PYPI_PASSWORD", "CARGO_REGISTRIES_CRATES_IO_TOKEN"}
	// publishingHosts are the public registries whose entry in .netrc is of use only for publishing.
	publishingHosts = []string{
		"pypi.org", "upload.pypi.org", "files.pythonhosted.org", "crates.io", "index.crates.io",
		"registry.npmjs.org", "registry.yarnpkg.com", "rubygems.org",
	}

	// pypiLogin matches the credentials in an address of PyPI, and captures what is before and after them.
	pypiLogin = lazy.Regexp(`(://)[^\s/@]+@((?:upload\.)?pypi\.org(?:[^\w.-]|$))`)
	// publishingSection matches the part of a TOML file that holds the token for crates.io or PyPI.
	// No download needs either.
	publishingSection = lazy.Regexp(`(?m)^\[(registry|pypi-token|http-basic\.pypi)\].*\n([^\[\n].*\n?|\n)*`)
	// hostInSetting finds the host after "//", in a URL or in a key such as //host/:_authToken.
	hostInSetting = lazy.Regexp(`//(?:[^\s/@]*@)?([\w.-]+)`)
)

// withoutPublishingTokens returns the text of a settings file as an install sees it.
func (b *builder) withoutPublishingTokens(path, text string) string {
	text = publishingSection().ReplaceAllStringFunc(text, withoutSecrets)
	text = pypiLogin().ReplaceAllString(text, "$1$2")
	if b.request.UsersCode || !b.isNpmSettings(path) {
		return text
	}
	// If the user has no private registry, every token is for the public one.
	registryFromEnv := b.user["npm_config_registry"] + " " + b.user["NPM_CONFIG_REGISTRY"]
	if !namesPrivateRegistry(text) && !namesPrivateRegistry(registryFromEnv) {
		return withoutSecrets(text)
	}
	// Otherwise only the lines that name a public registry lose their tokens.
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if hostInSetting().MatchString(line) && !namesPrivateRegistry(line) {
			line = withoutSecrets(line)
		}
		kept.WriteString(line)
	}
	return kept.String()
}

func (b *builder) isNpmSettings(path string) bool {
	return slices.Contains(npmSettings, filepath.Base(path)) || path == b.user.expand("$NPM_CONFIG_USERCONFIG")
}

// namesPrivateRegistry reports whether settings name a registry that is not a public one.
func namesPrivateRegistry(text string) bool {
	for line := range strings.Lines(text) {
		if notARegistryLine().MatchString(line) {
			continue
		}
		for _, match := range hostInSetting().FindAllStringSubmatch(line, -1) {
			if host := match[1]; !slices.Contains(publicRegistries, host) {
				return true
			}
		}
	}
	return false
}

// publishingVariables returns the variables whose secrets an install must not get, because they are for a public
// registry.
func (b *builder) publishingVariables() []string {
	names := slices.Clone(pypiAndCratesVariables)
	for name, value := range b.env {
		if pypiLogin().MatchString(value) {
			names = append(names, name)
		}
	}
	if b.request.UsersCode {
		return names
	}
	return append(names, b.publicNpmVariables()...)
}

// publicNpmVariables returns the variables that may hold a token for npm's public registry.
func (b *builder) publicNpmVariables() []string {
	paths := []string{b.user.expand("$NPM_CONFIG_USERCONFIG"), b.user.expand("$HOME/.yarnrc.yml")}
	for _, name := range b.checkout().tracked {
		if slices.Contains(npmSettings, filepath.Base(name)) {
			paths = append(paths, filepath.Join(b.workspace.Checkout, name))
		}
	}
	// A variable is needed if a settings file still refers to it once the publishing tokens are removed.
	var needed, settings []string
	withheld := slices.Clone(npmTokenVariables)
	for _, path := range paths {
		text := readText(path)
		settings = append(settings, text)
		withheld = append(withheld, variablesIn(text)...)
		needed = append(needed, variablesIn(b.withoutPublishingTokens(path, text))...)
	}
	withheld = append(withheld, publicNpmSettingVariables(b.env, settings)...)
	return slices.DeleteFunc(withheld, func(name string) bool { return slices.Contains(needed, name) })
}

// publicNpmSettingVariables returns those of the npmSettingVariables that apply to the public registry. A variable such
// as npm_config_//HOST/:_authToken names its registry. One such as YARN_NPM_AUTH_TOKEN does not, and is for the public
// registry unless the variables or the texts of the settings files name a private one.
func publicNpmSettingVariables(env environment, settings []string) []string {
	var names []string
	hasPrivateRegistry := slices.ContainsFunc(settings, namesPrivateRegistry)
	for name, value := range env {
		if !matchesName(npmSettingVariables, strings.ToUpper(name)) {
			continue
		}
		names = append(names, name)
		if strings.Contains(strings.ToUpper(name), "REGISTRY") && namesPrivateRegistry(value) {
			hasPrivateRegistry = true
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		if hostInSetting().MatchString(name) {
			return namesPrivateRegistry(name)
		}
		return hasPrivateRegistry
	})
}

// variablesIn returns the variables that the text of a settings file refers to.
func variablesIn(text string) (names []string) {
	for _, match := range variableReference().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}
