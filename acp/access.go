package acp

import (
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

// Needs returns the preset's own needs, and what the user's environment and settings add to them. variables has the
// names of the variables that are configured for the provider. repository has the repository's settings, which the user
// must have trusted. Settings that cannot be parsed are left for the agent to report.
func (p Preset) Needs(env, variables []string, repository []SettingsFile) Needs {
	s := needsSearch{env: env}
	s.needs = Needs{
		Variables:  slices.Concat(p.Access.Variables, variables),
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
	variables := p.Needs(env, nil, nil).Variables
	return hasFile || slices.ContainsFunc(env, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return value != "" && matchesAny(variables, name) && matchesAny([]string{"*_KEY", "*_TOKEN", "*_USE_*"}, name)
	})
}

// needsSearch collects what an agent's settings name.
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
	s.search("", gjson.Parse(settings))
}

func (s *needsSearch) searchDotEnv(text string) {
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if variableName().MatchString(name) {
			s.searchString(name, strings.Trim(value, `"'`))
			s.words = append(s.words, name)
		}
	}
}

// searchEnvironment searches the values of the variables that the agent keeps. Some hold whole settings.
func (s *needsSearch) searchEnvironment() {
	for _, variable := range s.env {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case !matchesAny(s.needs.Variables, name):
		case strings.HasPrefix(value, "{"):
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
	// Permission rules mention commands, URLs and variables that the agent itself has no need of.
	if value.Type != gjson.JSON || key == "permissions" || key == "permission" {
		return
	}
	for childKey, child := range value.ForEach {
		// The values of Codex's env_http_headers are names of variables, whichever header each is under.
		if value.IsArray() || key == "env_http_headers" {
			s.search(key, child)
			continue
		}
		s.words = append(s.words, childKey.Str)
		s.search(childKey.Str, child)
	}
}

func (s *needsSearch) searchString(key, value string) {
	service, _, _ := strings.Cut(value, "/") // A model is often written SERVICE/MODEL.
	s.words = append(s.words, service)
	if keyOfVariable().MatchString(key) && variableName().MatchString(value) && getenv(s.env, value) != "" {
		s.needs.Variables = append(s.needs.Variables, value)
	}
	for _, match := range fileReference().FindAllStringSubmatch(value, -1) {
		s.addFile(match[1])
	}
	value = variableReference().ReplaceAllStringFunc(value, func(reference string) string {
		match := variableReference().FindStringSubmatch(reference)
		name := match[1] + match[2] + match[4] // Each form has its own group for the name, and only one has matched.
		defaultValue := match[3]
		s.needs.Variables = append(s.needs.Variables, name)
		if set := getenv(s.env, name); set != "" {
			return set
		}
		return defaultValue
	})
	if keyOfFile().MatchString(key) {
		s.addFile(value)
	}
	s.addEndpointOrProgram(key, value)
}

func (s *needsSearch) addEndpointOrProgram(key, value string) {
	if endpoint, err := url.Parse(value); err == nil && keyOfURL().MatchString(key) && endpoint.Host != "" {
		s.needs.Hosts = append(s.needs.Hosts, endpoint.Scheme+"://"+endpoint.Host)
	}
	if !keyOfProgram().MatchString(key) {
		return
	}
	// A hook is a whole shell command, such as "node ~/tools/check.js".
	words := []string{value}
	for word := range strings.FieldsSeq(value) {
		words = append(words, s.expandHome(strings.Trim(word, `"'`)))
	}
	s.needs.Programs = append(s.needs.Programs, ProgramsIn(words)...)
}

// ProgramsIn returns those words of a command that are the absolute paths of programs or scripts.
func ProgramsIn(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(path string) bool {
		info, err := os.Stat(path)
		if err != nil || !filepath.IsAbs(path) || !info.Mode().IsRegular() {
			return true
		}
		isScript := slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh"}, filepath.Ext(path))
		return !isScript && info.Mode()&0o111 == 0
	})
}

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
