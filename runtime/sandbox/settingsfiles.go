package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// addSettingsFiles adds the settings of git and of the toolchains, and the registries that they name.
// Only a command that installs sees the tokens in them.
func (b *builder) addSettingsFiles() {
	b.addHosts(publicRegistries...)
	if b.hasProgram("go") {
		b.addHosts(goModuleStorage)
	}
	for name, value := range b.user {
		if isRegistryVariable(name) {
			b.addRegistriesIn(name + "=" + value)
		}
	}
	for pattern := range strings.SplitSeq(b.user["GOPRIVATE"], ",") {
		host, _, _ := strings.Cut(pattern, "/")
		b.addHosts(host)
	}
	for _, template := range settingsWithoutTokens {
		b.addSettingsFile(b.user.expand(template), nil)
	}
	for _, template := range settingsWithTokens {
		b.addSettingsWithTokens(b.user.expand(template))
	}
	for _, template := range registrySettings {
		b.addRegistrySettings(b.user.expand(template))
	}
	for _, template := range gitSettings {
		b.addGitSettings(b.user.expand(template), maxIncludeDepth)
	}
	if !b.request.installs() {
		return
	}
	for _, template := range registryCredentials {
		b.addSettingsWithTokens(b.user.expand(template))
	}
	b.addSettingsFile(b.user.expand("$NETRC"), b.keepRegistryLogins)
}

// addSettingsFile shows a file at its path. If edit is not nil and changes the text, the process sees an edited copy.
func (b *builder) addSettingsFile(path string, edit func(text string) string) {
	if !exists(path) {
		return
	}
	// The file may be a symbolic link into the checkout, which is hidden. With an explicit Source, the file is mounted
	// at this path and not at the link's target.
	rule := Rule{Path: path, Source: path, Access: Read}
	if edit != nil {
		text := readText(path)
		edited := edit(text)
		// An empty text may mean that the file was too large to read, and so has not been edited. It gets an empty copy.
		if edited != text || text == "" {
			rule.Source = b.sandbox.statePath(settingsFolder, string(b.request.Kind), fileNameFor(path))
			b.recordError(writeText(rule.Source, edited))
		}
	}
	b.Rules = append(b.Rules, rule)
}

var (
	registryURL = lazy.Regexp(`https?://[^\s"'<>,|]+`)
	// notARegistryLine matches a line whose URL is not a registry's: a comment, an XML namespace or schema, a proxy
	// setting other than GOPROXY, an author or a home page.
	notARegistryLine = lazy.Regexp(`(?i)^\s*(#|;|<!--)|xmlns|\.xsd|(^|[^o])proxy"?\s*[=:"]|author|homepage`)
	// variableReference finds the name in ${NAME}, and in Maven's ${env.NAME}.
	variableReference = lazy.Regexp(`\$\{(?:env\.)?(\w+)`)
	// certificateFile finds the path in a setting that names a file of certificates.
	certificateFile = lazy.Regexp(`(?m)^\s*(?:cafile|cert|cainfo|ssl_verify)\s*[=:]\s*"?([^"\n]+)`)
)

// addRegistrySettings adds a package manager's settings file, with the registries and the certificates that it names.
func (b *builder) addRegistrySettings(path string) {
	text := readText(path)
	if text == "" {
		return
	}
	b.addRegistriesIn(text)
	b.tokenVariables = append(b.tokenVariables, variablesIn(text)...)
	for _, match := range certificateFile().FindAllStringSubmatch(text, -1) {
		b.addReadable(strings.TrimSpace(match[1]))
	}
	b.addSettingsWithTokens(path)
}

func (b *builder) addSettingsWithTokens(path string) {
	b.addSettingsFile(path, func(text string) string { return b.redact(path, text) })
}

// addRegistriesIn allows the hosts of the registry URLs in the text of some settings.
func (b *builder) addRegistriesIn(text string) {
	for line := range strings.Lines(text) {
		if !notARegistryLine().MatchString(line) {
			b.addHosts(registryURL().FindAllString(withoutURLPasswords(line), -1)...)
		}
	}
}

// maxIncludeDepth is the length of the longest chain of git configuration files, each including the next, that is read.
const maxIncludeDepth = 3

// gitFileSetting finds the key and the value of a git setting that names a file. The key "path" is taken for an
// include, in whichever section it is.
var gitFileSetting = lazy.Regexp(`(?im)^\s*(path|excludesfile|attributesfile|sslcainfo)\s*=\s*"?([^"\n#;]+)`)

// addGitSettings adds a git configuration file and the files that it names.
func (b *builder) addGitSettings(path string, depthLeft int) {
	text := readText(path)
	if text == "" || depthLeft == 0 {
		return
	}
	b.addSettingsFile(path, func(text string) string {
		// Signing is turned off, because the sandbox hides the signing key.
		if strings.Contains(strings.ToLower(text), "gpgsign") {
			text += "\n[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n"
		}
		return b.redact(path, text)
	})
	for _, match := range gitFileSetting().FindAllStringSubmatch(text, -1) {
		key, namedFile := match[1], strings.TrimSpace(match[2])
		if strings.HasPrefix(namedFile, "~/") {
			namedFile = b.user.expand("$HOME" + namedFile[1:])
		} else if !filepath.IsAbs(namedFile) {
			namedFile = filepath.Join(filepath.Dir(path), namedFile)
		}
		if !b.mayShow(namedFile) {
			continue
		}
		if isInclude := strings.EqualFold(key, "path"); isInclude {
			b.addGitSettings(namedFile, depthLeft-1)
		} else {
			b.addSettingsFile(namedFile, nil)
		}
	}
}

// secretSetting matches a line that sets a credential, in the formats that package managers use.
var secretSetting = lazy.Regexp(`(?i)^[^=]*(token|password|passwd|passphrase|secret|smtppass|_auth|authident|` +
	`api_?key|extraheader)[\w-]*"?\s*[=:> ]|^BUNDLE_\w+__\w+: "?[^/\s]+"?\s*$|ClearTextPassword`)

var (
	// secretElement matches an XML element that holds a credential, which may be on a line of its own.
	secretElement = lazy.Regexp(`(?i)<(?:password|passphrase|privateKey)>[^<]*</\w+>`)
	// namedSetting finds the name and the value in a line of the form `name = value`.
	namedSetting = lazy.Regexp(`^\s*"?([\w.-]+)"?\s*=\s*(.*\S)`)
)

// setsSecret reports whether a line of a settings file holds a credential.
func setsSecret(line string) bool {
	if secretSetting().MatchString(line) || holdsSecret(line) {
		return true
	}
	match := namedSetting().FindStringSubmatch(line)
	if match == nil {
		return false
	}
	name, value := match[1], match[2]
	return isSecret(name, value)
}

// redact removes the credentials from the text of a settings file, apart from those that an install needs.
func (b *builder) redact(path, text string) string {
	if b.request.installs() {
		return b.withoutPublishingTokens(path, text)
	}
	return withoutSecrets(text)
}

// withoutSecrets removes the credentials that it recognises from the text of a settings file. It keeps the headings of
// sections.
func withoutSecrets(text string) string {
	text = withoutURLPasswords(text)
	text = secretElement().ReplaceAllString(text, "")
	var kept strings.Builder
	for line := range strings.Lines(text) {
		isSection := strings.HasPrefix(strings.TrimSpace(line), "[")
		if isSection || !setsSecret(line) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// keepRegistryLogins returns the entries of a .netrc file that are for a host which the process may reach, apart
// from the publishingHosts.
func (b *builder) keepRegistryLogins(text string) string {
	var kept strings.Builder
	inRegistryEntry := false
	words := strings.Fields(text)
	for i, word := range words {
		startsEntry := word == "machine" || word == "default" || word == "macdef"
		if startsEntry {
			// Only an entry that starts with "machine HOST" is for one host.
			namesHost := word == "machine" && i+1 < len(words)
			inRegistryEntry = namesHost && b.mayReach(words[i+1]) && !slices.Contains(publishingHosts, words[i+1])
			kept.WriteString("\n")
		}
		if inRegistryEntry {
			kept.WriteString(word + " ")
		}
	}
	return kept.String()
}

// mayReach reports whether the hosts and services that were added so far include a host, on any port.
func (b *builder) mayReach(host string) bool {
	return slices.ContainsFunc(slices.Concat(b.Hosts, b.Services), func(entry string) bool {
		name, _ := splitHost(entry)
		return matchesHostName(name, host)
	})
}
