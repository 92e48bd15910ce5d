package sandbox

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/policy"
)

// This file builds the environment variables of a sandboxed process, and recognises the secrets among them.

// An environment holds variables by name.
type environment map[string]string

func parseEnvironment(entries []string) environment {
	env := environment{}
	for _, entry := range entries {
		name, value, found := strings.Cut(entry, "=")
		if found {
			env[name] = value
		}
	}
	return env
}

// userEnvironment returns the caller's environment, with what `go env -w` has stored.
func userEnvironment(entries []string) environment {
	env := parseEnvironment(entries)
	goEnvLines := strings.Split(readText(env.expand("$GOENV")), "\n")
	for name, value := range parseEnvironment(goEnvLines) {
		if env[name] == "" {
			env[name] = value
		}
	}
	return env
}

func (e environment) entries() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

// expand fills in the variable that a path starts with, if there is one. An empty variable takes its default. The
// result is empty if the value is then not an absolute path.
func (e environment) expand(template string) string {
	if !strings.HasPrefix(template, "$") {
		return template
	}
	name, subpath, _ := strings.Cut(template[1:], "/")
	name = strings.Trim(name, "{}")
	value, _, _ := strings.Cut(e[name], ":") // GOPATH may be a list, of which Go writes the first.
	if value == "" && variableDefaults[name] != "" {
		value = e.expand(variableDefaults[name])
	}
	if !filepath.IsAbs(value) {
		return ""
	}
	return filepath.Join(value, subpath)
}

// appendWord adds a word to the list in a variable.
func (e environment) appendWord(name, separator, word string) {
	if e[name] != "" {
		word = e[name] + separator + word
	}
	e[name] = word
}

var (
	// This matches the name of a variable that holds a secret, such as GITHUB_TOKEN or DB_PASS.
	secretName = lazy.Regexp(`(?i)(TOKENS?|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?|MNEMONIC|` +
		`(API|ACCESS|SECRET|PRIVATE|SIGNING|MASTER|LICENSE|AUTH|APP)KEY|(SSH|DB|PG|SQL|SMTP|MAIL|STORE|KEY)PASS)($|_|\d)|` +
		`(^|_)(KEYS?|PASS|PW|CREDS|AUTH|AUTHORIZATION|COOKIE|DSN|PAT|JWT|WEBHOOK)($|_)|_(PWD|SK)$|^(OP|BW)_SESSION`)
	// This finds where two words meet in a name such as signingKey or gpr.key.
	wordBoundary = lazy.Regexp(`([a-z])([A-Z])|[.-]`)
	// This matches a variable that counts a model's tokens, such as MAX_TOKENS=4096.
	tokenCount = lazy.Regexp(`(?i)TOKENS\w*=\d+$`)
	// This matches a variable that only describes a secret or says where it is, such as SSH_AUTH_SOCK.
	harmlessName = lazy.Regexp(`(?i)_(SOCK|FILE|PATH|DIR|TYPE|MODE|METHOD)$|^GIT_CONFIG_KEY_`)
	// This finds the credentials in a URL: a user with a password, or a user name so long that it is taken for a token.
	urlPassword = lazy.Regexp(`(://)(?:[^\s/@:]*:[^\s/@]+|[^\s/@:]{20,})@`)
	// This finds a password in a connection string, a query, a header or an option, and a private key or a JWT.
	inlineSecret = lazy.Regexp(`(?i)(password|passwd|secret|token|accountkey|api[-_]?key)"?\s*(=|":)\s*[^\s&;]|` +
		`\b(bearer|authorization:) \S|;\s*pwd=[^\s;]|[?&](key|sig|signature)=[^\s&]|--(password|token|api-key)[ =]\S|` +
		`:[^\s@]+@(tcp|unix)\(|:thin:\w+/\S+@|PRIVATE KEY-----|\beyJ[\w-]+\.eyJ[\w-]+\.`)
)

// isSecret reports whether a variable is a secret by its name or by its value.
func isSecret(name, value string) bool {
	if slices.Contains([]string{"", "0", "1", "true", "false"}, strings.ToLower(value)) {
		return false // Such a value is a flag, whatever its name is.
	}
	name = wordBoundary().ReplaceAllString(name, "${1}_${2}") // signingKey becomes signing_Key.
	if secretName().MatchString(name) && !harmlessName().MatchString(name) && !tokenCount().MatchString(name+"="+value) {
		return true
	}
	return holdsSecret(value)
}

func holdsSecret(text string) bool {
	if urlPassword().MatchString(text) || inlineSecret().MatchString(text) {
		return true
	}
	knownSecrets := policy.FindSecrets(text) // It finds the secrets that have a known format, such as a GitHub token.
	return len(knownSecrets) > 0
}

// withoutURLPasswords removes the credentials from the URLs in a text.
func withoutURLPasswords(text string) string { return urlPassword().ReplaceAllString(text, "$1") }

// matchesName reports whether the name of a variable or a file matches one of some patterns, which may hold "*".
func matchesName(patterns []string, name string) bool {
	// A name such as npm_config_//host/:_authToken holds slashes, which "*" would not match.
	name = strings.ReplaceAll(name, "/", "_")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "_"), name)
		return matched
	})
}

func isRegistryVariable(name string) bool {
	return matchesName(registryVariables, strings.ToUpper(name))
}

// proxyVariables say which proxy a program uses.
var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"}

const loopbackNames = "localhost,127.0.0.1,::1"

// finishEnvironment makes the last changes to the process's environment, and stores it in the policy.
func (b *builder) finishEnvironment() {
	if !b.request.Off {
		b.withholdSecrets()
	}
	b.redirectFromCheckout()
	if b.Support.Files {
		b.useOwnTemporaryFolder()
		b.pinPnpmStore()
	}
	if b.hasPrivateHome() && !b.Support.hasMounts() {
		b.linkPrivateHome()
	}
	b.exemptLoopbackFromProxy()
	b.Env = b.env.entries()
}

// exemptLoopbackFromProxy adds the loopback to NO_PROXY if the user has a proxy. muster's own tools are on the
// loopback, and their traffic must not go to that proxy.
func (b *builder) exemptLoopbackFromProxy() {
	hasProxy := slices.ContainsFunc(proxyVariables, func(name string) bool { return b.env[name] != "" })
	if !hasProxy {
		return
	}
	if b.env["no_proxy"] == "" {
		b.env["no_proxy"] = b.env["NO_PROXY"]
	}
	if b.env["no_proxy"] != "*" { // "*" exempts every host already.
		b.env.appendWord("no_proxy", ",", loopbackNames)
	}
	b.env["NO_PROXY"] = b.env["no_proxy"]
}

// withholdSecrets takes the secrets out of the process's environment, and lists their names in Withheld. It keeps those
// that the settings or the provider name, and the tokens that an install needs. Where muster runs no proxy, it also
// keeps the log-in for the user's proxy.
func (b *builder) withholdSecrets() {
	allowedNames := slices.Concat(b.request.Settings.Env, b.request.Provider.Variables)
	if !b.Support.hasProxy() {
		allowedNames = append(allowedNames, proxyVariables...) // The process has to log in to the user's proxy itself.
	}
	var publishing []string
	if b.request.installs() {
		publishing = b.publishingVariables()
	}
	for _, name := range slices.Sorted(maps.Keys(b.env)) {
		value := b.env[name]
		forRegistry := isRegistryVariable(name) || slices.Contains(b.tokenVariables, name)
		installNeedsIt := forRegistry && b.request.installs() && !slices.Contains(publishing, name)
		if !isSecret(name, value) || matchesName(allowedNames, name) || installNeedsIt {
			continue
		}
		b.Withheld = append(b.Withheld, name)
		switch {
		case forRegistry && !isSecret(name, withoutURLPasswords(value)):
			b.env[name] = withoutURLPasswords(value) // The registry's address is still needed.
		case forRegistry || strings.HasPrefix(name, "GIT_CONFIG_VALUE_"):
			b.env[name] = "" // Yarn and git fail if a variable that their settings name is missing.
		default:
			delete(b.env, name)
		}
	}
}

// pinPnpmStore sets the variables that tell pnpm where its package store is. pnpm would otherwise make a store inside
// the workspace, because its usual one is on another mount. npm warns about such a variable, so only a repository that
// uses pnpm gets them.
func (b *builder) pinPnpmStore() {
	const lockfile = "pnpm-lock.yaml"
	isLockfile := func(name string) bool { return path.Base(name) == lockfile }
	if !exists(filepath.Join(b.workspace.Dir, lockfile)) && !slices.ContainsFunc(b.checkout().tracked, isLockfile) {
		return
	}
	store := b.user.expand(pnpmStore)
	b.addDiscovered(store, Cache)
	if !b.Support.hasMounts() {
		store = b.sandbox.changesFolder(Rule{Path: store, Access: Cache})
	}
	b.env["npm_config_store_dir"] = store
	b.env["pnpm_config_store_dir"] = store
}

// useOwnTemporaryFolder makes TMPDIR and the variables like it name the workspace's temporary folder. Where nothing can
// be mounted, it keeps a TMPDIR that the caller has set.
func (b *builder) useOwnTemporaryFolder() {
	if b.Support.hasMounts() || b.env["TMPDIR"] == "" {
		b.env["TMPDIR"] = b.Tmp
	}
	for _, name := range []string{"TMP", "TEMP", "GOTMPDIR"} {
		if b.env[name] != "" {
			b.env[name] = b.env["TMPDIR"]
		}
	}
}

// proxyEnvironment returns the variables that send a process's traffic to muster's proxy.
func proxyEnvironment(env environment, host, port string) []string {
	added := environment{"NO_PROXY": loopbackNames, "no_proxy": loopbackNames}
	// Package managers have settings of their own, which may name the user's proxy and would take precedence.
	overrides := []string{"npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY",
		"PIP_PROXY", "CARGO_HTTP_PROXY"}
	for _, name := range slices.Concat(proxyVariables, overrides) {
		isAllProxy := strings.EqualFold(name, "ALL_PROXY") // It is set only to replace a value of the user's.
		if !isAllProxy || env[name] != "" {
			added[name] = "http://" + host + ":" + port
		}
	}
	for _, name := range []string{"MAVEN_OPTS", "GRADLE_OPTS"} { // Java reads no proxy variable.
		added[name] = env[name]
		for _, scheme := range []string{"http", "https"} {
			added.appendWord(name, " ", "-D"+scheme+".proxyHost="+host+" -D"+scheme+".proxyPort="+port)
		}
	}
	return added.entries()
}
