package acp

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/muster/muster/runtime/lazy"
)

// Needs is what one launch of an agent needs from outside the sandbox, besides its home.
type Needs struct {
	Variables  []string // A variable's name may contain "*".
	Hosts      []string // Each is a URL or a host name, which may start with "*.".
	QuietHosts []string // These hosts receive the agent's telemetry. They are refused without asking.
	Programs   []string // The agent's settings start these programs, such as MCP servers.
	Files      []string // The agent reads these absolute paths.
}

var (
	// variableReference matches $NAME, ${NAME}, ${NAME:-DEFAULT} and {env:NAME}.
	variableReference = lazy.Regexp(`\$(\w+)|\$\{(\w+)(?::-([^}]*))?\}|\{env:(\w+)\}`)
	// fileReference matches {file:PATH}.
	fileReference = lazy.Regexp(`\{file:([^}]+)\}`)
	variableName  = lazy.Regexp(`^[A-Za-z_]\w*$`)

	// These patterns recognise, from the name of a setting or a variable, what kind of value it holds.
	keyOfVariable = lazy.Regexp(`(?i)^(env_?key|env_vars|env_http_headers|\w*_env_var|apiKey|env)$`)
	keyOfURL      = lazy.Regexp(`(?i)(url(_override)?|endpoint|api_base|^api|_host)$`)
	keyOfProgram  = lazy.Regexp(`^(command|args|apiKeyHelper|CLAUDE_CODE_EXECUTABLE|CODEX_PATH)$`)
	keyOfFile     = lazy.Regexp(`^(GOOGLE_APPLICATION_CREDENTIALS|AWS_\w+_FILE|(OPENCODE|KILO)_CONFIG(_DIR)?|` +
		`\w+_SYSTEM_(SETTINGS|DEFAULTS)_PATH|CLAUDE_CODE_CLIENT_(CERT|KEY)|CODEX_CA_CERTIFICATE|` +
		`model_instructions_file|model_catalog_json)$`)
)

// Needs returns the preset's own needs, and what the user's environment and settings add to them. It searches the
// settings for the variables, hosts, programs and files that they name. Settings that cannot be parsed are left for the
// agent to report.
//
// providerVariables are the names of the variables that muster's configuration lists for the provider. repository has
// the repository's settings, which the user must have trusted.
func (p Preset) Needs(env, providerVariables []string, repository []SettingsFile) Needs {
	s := needsSearch{env: env}
	s.needs = Needs{
		Variables:  slices.Concat(p.Access.Variables, providerVariables),
		Hosts:      slices.Clone(p.Access.Hosts),
		QuietHosts: p.Access.QuietHosts,
	}
	for _, name := range p.Home.Settings {
		text, _ := readRegularFile(p.Home.UserPath(env, name))
		s.searchFile(name, text)
	}
	for _, file := range repository {
		s.searchFile(file.Path, file.Text)
	}
	s.searchEnvironment()
	if p.Home.RotatingLogin != nil {
		login, _ := readRegularFile(p.Home.UserPath(env, p.Home.RotatingLogin.File))
		for service := range gjson.Parse(login).ForEach { // A log-in file for several vendors has a key for each.
			s.words = append(s.words, service.Str)
		}
	}
	for _, service := range p.Access.Services {
		if s.isSetUp(service) {
			s.addService(service)
		}
	}
	s.searchEnvironment() // A service's variables may name endpoints and files too.
	for _, list := range []*[]string{&s.needs.Variables, &s.needs.Hosts, &s.needs.Programs, &s.needs.Files} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return s.needs
}

// HasCredentials reports whether the user has a log-in file or a key for the agent. It does not say whether they are
// still valid, and it cannot see a log-in in the system's keychain.
func (p Preset) HasCredentials(env []string) bool {
	files := slices.Clone(p.Home.CopiedLogin)
	if login := p.Home.RotatingLogin; login != nil {
		files = append(files, login.File)
	}
	hasFile := slices.ContainsFunc(files, func(name string) bool {
		info, err := os.Stat(p.Home.UserPath(env, name))
		return err == nil && info.Size() > int64(len("{}\n")) // An empty JSON object is no log-in.
	})
	agentVariables := p.Needs(env, nil, nil).Variables
	hasVariable := slices.ContainsFunc(env, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return value != "" && matchesAny(agentVariables, name) && matchesAny(credentialVariables, name)
	})
	return hasFile || hasVariable
}

// credentialVariables match the variables that hold a key or a token. The last pattern matches a variable that selects
// a cloud platform, such as CLAUDE_CODE_USE_BEDROCK. Such a platform has its own credentials.
var credentialVariables = []string{"*_KEY", "*_TOKEN", "*_USE_*"}

// needsSearch collects the variables, hosts, programs and files that an agent's settings name.
type needsSearch struct {
	env   []string
	needs Needs
	// words are the keys and values of the settings. The names of services are looked up in them.
	words []string
}

func (s *needsSearch) searchFile(name, text string) {
	if filepath.Base(name) == ".env" {
		s.searchDotEnv(text)
		return
	}
	settings, err := settingsAsJSON(name, text)
	if err != nil {
		return
	}
	if name == claudeStateFile { // The rest of this file is history and caches.
		settings = gjson.Get(settings, "{mcpServers}").Raw
	}
	s.search("", gjson.Parse(settings)) // The top of the file has no key.
}

func (s *needsSearch) searchDotEnv(text string) {
	for line := range strings.Lines(text) {
		assignment := strings.TrimPrefix(strings.TrimSpace(line), "export ")
		name, value, _ := strings.Cut(assignment, "=")
		if variableName().MatchString(name) {
			s.searchString(name, strings.Trim(value, `"'`))
			s.words = append(s.words, name)
		}
	}
}

// searchEnvironment searches the values of the variables that the agent is known to need so far.
func (s *needsSearch) searchEnvironment() {
	for _, variable := range s.env {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case !matchesAny(s.needs.Variables, name): // The agent does not get this variable.
		case strings.HasPrefix(value, "{"): // The variable holds settings, as a JSON object.
			s.searchFile(name, value)
		case keyOfFile().MatchString(name):
			s.addFile(value)
			isSettingsFile := strings.Contains(name, "CONFIG") || strings.Contains(name, "SYSTEM")
			if isSettingsFile {
				text, _ := readRegularFile(value)
				s.searchFile(value, text)
			}
		default:
			s.addEndpointOrProgram(name, value)
		}
	}
}

// search walks a JSON value of the settings. key is the name of the setting that has the value.
func (s *needsSearch) search(key string, value gjson.Result) {
	if value.Type == gjson.String {
		s.searchString(key, value.Str)
		return
	}
	if value.Type != gjson.JSON { // The value is neither an object nor an array.
		return
	}
	// Permission rules mention commands, URLs and variables that the agent itself has no need of.
	if key == "permissions" || key == "permission" {
		return
	}
	for childKey, child := range value.ForEach {
		// An array's items are searched under the array's key. So are the values of Codex's env_http_headers, because they
		// are names of variables, whichever header each is under.
		if value.IsArray() || key == "env_http_headers" {
			s.search(key, child)
			continue
		}
		s.words = append(s.words, childKey.Str)
		s.search(childKey.Str, child)
	}
}

// searchString searches the string value of the setting key.
func (s *needsSearch) searchString(key, value string) {
	service, _, _ := strings.Cut(value, "/") // A model is often written SERVICE/MODEL.
	s.words = append(s.words, service)
	namesVariable := keyOfVariable().MatchString(key) && variableName().MatchString(value)
	// A setting such as apiKey may hold the secret itself. Its value counts as a name only if that variable is set.
	if namesVariable && getenv(s.env, value) != "" {
		s.needs.Variables = append(s.needs.Variables, value)
	}
	for _, match := range fileReference().FindAllStringSubmatch(value, -1) {
		s.addFile(match[1])
	}
	value = s.addAndExpandVariables(value)
	if keyOfFile().MatchString(key) {
		s.addFile(value)
	}
	s.addEndpointOrProgram(key, value)
}

// addAndExpandVariables adds the variables that text refers to. It returns text with their values in their place.
func (s *needsSearch) addAndExpandVariables(text string) string {
	return variableReference().ReplaceAllStringFunc(text, func(reference string) string {
		match := variableReference().FindStringSubmatch(reference)
		name := match[1] + match[2] + match[4] // Each form has its own group for the name, and only one has matched.
		defaultValue := match[3]
		s.needs.Variables = append(s.needs.Variables, name)
		return cmp.Or(getenv(s.env, name), defaultValue)
	})
}

// addEndpointOrProgram adds the host or the programs in a value, if its key is one that holds a URL or a command.
func (s *needsSearch) addEndpointOrProgram(key, value string) {
	if endpoint, err := url.Parse(value); err == nil && keyOfURL().MatchString(key) && endpoint.Host != "" {
		s.needs.Hosts = append(s.needs.Hosts, endpoint.Scheme+"://"+endpoint.Host)
	}
	if !keyOfProgram().MatchString(key) {
		return
	}
	// The value may be one path, or a whole shell command such as "node ~/tools/check.js". Both readings are tried.
	words := []string{value}
	for word := range strings.FieldsSeq(value) {
		words = append(words, s.expandHome(strings.Trim(word, `"'`)))
	}
	s.needs.Programs = append(s.needs.Programs, ProgramsIn(words)...)
}

// ProgramsIn returns those words of a command that are the absolute paths of programs or scripts.
func ProgramsIn(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !isPathOfProgram(word) })
}

func isPathOfProgram(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !filepath.IsAbs(path) || !info.Mode().IsRegular() {
		return false
	}
	isScript := slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh"}, filepath.Ext(path))
	isExecutable := info.Mode()&0o111 != 0
	return isScript || isExecutable
}

// addFile adds a path that is absolute or starts with "~/". It ignores any other.
func (s *needsSearch) addFile(path string) {
	if path := s.expandHome(path); filepath.IsAbs(path) {
		s.needs.Files = append(s.needs.Files, filepath.Clean(path))
	}
}

func (s *needsSearch) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(getenv(s.env, "HOME"), rest)
	}
	return path
}

// isSetUp reports whether the user has set the service up, in the environment or in the settings searched so far.
func (s *needsSearch) isSetUp(service Service) bool {
	if service.Name != "" && slices.Contains(s.words, service.Name) {
		return true
	}
	return slices.ContainsFunc(service.EnabledBy, func(name string) bool {
		return getenv(s.env, name) != "" || slices.Contains(s.words, name)
	})
}

func (s *needsSearch) addService(service Service) {
	s.needs.Variables = slices.Concat(s.needs.Variables, service.EnabledBy, service.Variables)
	s.needs.Hosts = append(s.needs.Hosts, service.Hosts...)
	for _, name := range service.Files {
		s.addFile("~/" + name)
	}
}
