package acp

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// openCodePreset is for OpenCode.
func openCodePreset() Preset {
	preset := openCodeFamily{program: "opencode", envPrefix: "OPENCODE_", mode: "build"}.preset()
	preset.Packages = []string{"opencode-ai@1.19.5"}
	preset.Access.Hosts = []string{"opencode.ai", "*.opencode.ai", "models.dev"}
	return preset
}

// openCodeFamily describes OpenCode or a fork of it. They differ mostly in names.
type openCodeFamily struct {
	// program is the name of the agent's command, and also of its folders and its settings file.
	program string
	// otherNames are more names under which the agent reads a repository's files.
	otherNames []string
	// envPrefix starts the names of the agent's environment variables.
	envPrefix string
	// mode is the session mode in which the agent works by default. OpenCode's settings call a mode an "agent".
	mode string
}

// settingsFiles returns the user's settings files, in the order in which the agent merges them.
func (f openCodeFamily) settingsFiles() []string {
	var files []string
	for _, name := range []string{"config.json", f.program + ".json", f.program + ".jsonc"} {
		files = append(files, filepath.Join(".config", f.program, name))
	}
	return files
}

func (f openCodeFamily) preset() Preset {
	name := f.program
	config := ".config/" + name
	data := ".local/share/" + name
	state := ".local/state/" + name
	return Preset{
		Name:    name,
		Command: []string{name, "acp"},
		Login:   []string{name, "auth", "login"},
		Unasked: "It reads its workspace, and does whatever your own rules for it allow by name, without asking.",

		ReportsCost:      true,
		TakesTemperature: true, // The agent leaves the temperature out by itself for a model that refuses one.
		LogsInLate:       true,
		MigratesAtStart:  true,

		Home: Home{
			Moved: []MovedFolder{
				{Path: config, Variable: "XDG_CONFIG_HOME", Suffix: name},
				{Path: data, Variable: "XDG_DATA_HOME", Suffix: name},
				{Path: state, Variable: "XDG_STATE_HOME", Suffix: name},
			},
			Settings: f.settingsFiles(),
			Copied: []string{
				config + "/{*,.gitignore}", state + "/model.json",
				".agents/skills", ".claude/CLAUDE.md", ".claude/skills",
			},
			RotatingLogin: vendorLogins(data + "/auth.json"),
			// All conversations are in one database, which by default is beside the log-in. For muster's agents, configure
			// moves the database to a folder of its own.
			Conversations:     data + "/conversations",
			OwnConversations:  data,
			ConversationFiles: func(string) []string { return []string{name + ".db{,-wal}"} },
		},
		Access:     Access{Variables: []string{f.envPrefix + "*"}, Services: modelVendors()},
		Repository: f.repository(),

		env: []string{
			f.envPrefix + "DISABLE_AUTOUPDATE=1",
			// The agent reports a usage limit only in its log. See [Conn.ReadLog].
			f.envPrefix + "PRINT_LOGS=1", f.envPrefix + "LOG_LEVEL=ERROR",
		},
		configure:        f.configure,
		ignoreRepository: func(b *launchBuilder) { b.setenv(f.envPrefix+"DISABLE_PROJECT_CONFIG", "1") },
		quirks:           quirks{toolSeparator: "_"},
	}
}

func (f openCodeFamily) repository() Repository {
	repository := Repository{
		Instructions: []string{"AGENTS.md"},
		HarmlessKeys: []string{
			"autoupdate", "instructions", "keybinds", "model", "small_model", "theme", "watcher",
			"dependencies.@opencode-ai/plugin", "dependencies.@kilocode/plugin", // The agent adds these to package.json.
		},
		Mixed: map[string]func(text string) bool{},
	}
	for _, name := range append([]string{f.program}, f.otherNames...) {
		folder := "." + name
		for _, file := range []string{name + ".json", name + ".jsonc"} { // The agent adds a $schema to these.
			repository.Rewritten = append(repository.Rewritten, file, folder+"/"+file)
		}
		repository.Settings = append(repository.Settings,
			name+".{json,jsonc}",
			folder+"/{kilo,opencode,package}.{json,jsonc}",
			folder+"/{plugin,plugins,tool,tools}/**",
		)
		repository.Mixed[folder+"/{agent,agents,command,commands,mode,modes,skill,skills}/**"] = hasPrivilegedHeader
	}
	return repository
}

func (f openCodeFamily) configure(b *launchBuilder) {
	b.out.mode = f.mode
	variable := f.envPrefix + "CONFIG_CONTENT"
	permissions := json.RawMessage(f.permissions(b))
	b.mergeIntoEnv(variable, jsonAt(permissions, "agent", f.mode, "permission"))
	if b.Temperature != nil {
		b.mergeIntoEnv(variable, jsonAt(*b.Temperature, "agent", f.mode, "temperature"))
	}
	if b.Home != "" {
		database := filepath.Join(b.getenv("HOME"), b.preset.Home.Conversations, f.program+".db")
		b.setenv(f.envPrefix+"DB", database)
		// Snapshots are a second copy of the workspace for the agent's undo command. muster keeps each turn's files.
		b.mergeIntoEnv(variable, `{"snapshot":false}`)
	}
	adoptOpenCodeSession(b)
}

// adoptOpenCodeSession moves the session that is to be loaded to this workspace. OpenCode works in the folder that
// its database has for the session, whichever folder the client names. So the command "opencode db" updates the
// database before the agent starts.
//
// That command takes another start of OpenCode. A file beside the database therefore records the session's folder, and
// the command is skipped if the session is in this workspace already.
func adoptOpenCodeSession(b *launchBuilder) {
	const recordFile = "workspace"
	if b.Session == "" { // No session is loaded, and the new one will be in this workspace.
		if b.Conversations != "" {
			b.writeFile(b.Conversations, recordFile, b.Dir)
		}
		return
	}
	recordCommand := "" // This rewrites the file once the database has been updated.
	if b.Conversations != "" {
		if recorded, _ := readRegularFile(filepath.Join(b.Conversations, recordFile)); recorded == b.Dir {
			return
		}
		mountedPath := filepath.Join(b.getenv("HOME"), b.preset.Home.Conversations, recordFile)
		recordCommand = " && " + shellLine([]string{"printf", "%s", b.Dir}) + " > " + shellLine([]string{mountedPath})
	}
	sqlText := func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
	update := "UPDATE session SET directory = " + sqlText(b.Dir) + " WHERE id = " + sqlText(b.Session)
	b.out.prepare = func(command []string) string {
		// The program is everything before the subcommand "acp", or else the first word.
		program := command[:max(slices.Index(command, "acp"), 1)]
		return shellLine(slices.Concat(program, []string{"db", update})) + recordCommand
	}
}

// permissionRule is one of OpenCode's rules. The last rule that matches a request decides it.
type permissionRule struct {
	tool    string // tool is the name of a tool, and may contain "*".
	pattern string // pattern matches what the tool is used on, such as a command or a path.
	action  string // action is "allow", "ask" or "deny".
}

// anyMCPTool matches the names of MCP tools, which have the form SERVER_TOOL.
const anyMCPTool = "*_*"

// permissions returns muster's rules, as OpenCode's JSON. OpenCode puts them after all of the user's and the
// repository's rules, so they override those earlier rules. For each tool that muster must be asked about, a first
// rule makes the agent ask. The earlier rules for that tool are then repeated, so that no "deny" becomes an "ask".
func (f openCodeFamily) permissions(b *launchBuilder) string {
	earlier := f.earlierRules(b)
	var rules []permissionRule
	// setDefault gives a tool a default action, followed by the earlier rules for that tool. If the default is to allow,
	// the earlier rules that ask are dropped.
	setDefault := func(tool, action string) {
		rules = append(rules, permissionRule{tool: tool, pattern: "*", action: action})
		for _, rule := range earlier {
			applies := rule.tool == "*" || (tool != anyMCPTool && matchesAny([]string{rule.tool}, tool))
			isDropped := action != "ask" && rule.action == "ask"
			if applies && !isDropped {
				rules = append(rules, permissionRule{tool: tool, pattern: rule.pattern, action: rule.action})
			}
		}
	}
	for _, tool := range []string{anyMCPTool, "edit", "bash", "webfetch", "websearch"} {
		setDefault(tool, "ask")
	}
	// The default for any MCP tool would override the earlier rules for particular ones, so those are repeated too.
	for _, rule := range earlier {
		mayNameMCPTool := strings.Contains(rule.tool, "_") || (rule.tool != "*" && strings.HasSuffix(rule.tool, "*"))
		if mayNameMCPTool {
			rules = append(rules, rule)
		}
	}
	if b.FullSandbox { // The sandbox already decides what can be reached outside the workspace.
		rules = slices.DeleteFunc(rules, func(rule permissionRule) bool { return rule.tool == "external_directory" })
		setDefault("external_directory", "allow")
	}
	editing := []string{"edit"}
	running := []string{"bash", "webfetch", "websearch"}
	denied := append(b.forbiddenTools(editing, running),
		"task",       // This starts a sub-agent. OpenCode drops a sub-agent's requests for permission, and then hangs.
		"plan_enter", // This would change the mode that muster chose.
	)
	for _, tool := range denied {
		rules = slices.DeleteFunc(rules, func(rule permissionRule) bool { return rule.tool == tool })
		rules = append(rules, permissionRule{tool: tool, pattern: "*", action: "deny"})
	}
	rules = append(rules, permissionRule{tool: Muster + "_*", pattern: "*", action: "allow"})
	return encodePermissionRules(rules)
}

// earlierRules returns the repository's rules and then the user's. Most rules that allow are changed to ask. A rule
// still allows only if it is the user's, and names a command, a path or a tool with "_" in its name. That is an MCP
// tool, or a built-in permission such as external_directory. The user's choice for external_directory is kept, because
// edits and commands outside the workspace still ask under their own rules.
func (f openCodeFamily) earlierRules(b *launchBuilder) []permissionRule {
	var rules []permissionRule
	for _, file := range b.RepositorySettings {
		settings, _ := settingsAsJSON(file.Path, file.Text) // A plugin is not JSON, and has no rules.
		for _, rule := range f.rulesIn(settings) {
			rule.action = strings.Replace(rule.action, "allow", "ask", 1)
			rules = append(rules, rule)
		}
	}
	for _, rule := range f.rulesIn(f.userSettings(b)) {
		mayStayAllowed := rule.pattern != "*" || strings.Contains(rule.tool, "_")
		if rule.action == "allow" && !mayStayAllowed {
			rule.action = "ask"
		}
		rules = append(rules, rule)
	}
	return rules
}

// userSettings merges the user's settings files and variables into one JSON object.
func (f openCodeFamily) userSettings(b *launchBuilder) string {
	settings := "{}"
	for _, name := range f.settingsFiles() {
		settings = mergeJSON(settings, b.readHomeSettings(name))
	}
	if path := b.getenv(f.envPrefix + "CONFIG"); path != "" {
		settings = mergeJSON(settings, b.readSettings(path))
	}
	settings = mergeJSON(settings, b.settingsInEnv(f.envPrefix+"CONFIG_CONTENT"))
	permissions := b.settingsInEnv(f.envPrefix + "PERMISSION")
	return mergeJSON(settings, `{"permission":`+permissions+`}`)
}

// rulesIn returns the rules in a JSON object of settings: first the general ones, and then those for the default mode.
func (f openCodeFamily) rulesIn(settings string) []permissionRule {
	var rules []permissionRule
	for _, scope := range []gjson.Result{gjson.Parse(settings), gjson.Get(settings, "agent."+f.mode)} {
		for tool, enabled := range scope.Get("tools").ForEach { // This is the older way to turn a tool off.
			name := tool.Str
			if name == "write" || name == "patch" { // The permission "edit" covers these tools too.
				name = "edit"
			}
			if enabled.Type == gjson.False {
				rules = append(rules, permissionRule{tool: name, pattern: "*", action: "deny"})
			}
		}
		for tool, patterns := range entriesOrWildcard(scope.Get("permission")) {
			for pattern, action := range entriesOrWildcard(patterns) {
				rules = append(rules, permissionRule{tool: tool, pattern: pattern, action: action.Str})
			}
		}
	}
	return rules
}

// entriesOrWildcard iterates over a JSON object. A string stands for an object whose only key is "*".
func entriesOrWildcard(value gjson.Result) func(yield func(string, gjson.Result) bool) {
	return func(yield func(string, gjson.Result) bool) {
		if value.Type == gjson.String {
			yield("*", value)
			return
		}
		value.ForEach(func(key, entry gjson.Result) bool { return yield(key.Str, entry) })
	}
}

// encodePermissionRules returns the rules as OpenCode's JSON, which is an object of tools whose values are objects
// of patterns. For example, it returns {"bash *":{"*":"ask","rm *":"deny"}}.
//
// The order of the keys is the order of the rules. But when OpenCode merges settings, a key that exists already keeps
// its old place. So each group of adjacent rules for one tool gets a key that nothing else has. The first group for
// bash has the key "bash *", the second has "bash* *", and so on. OpenCode takes each of these to match "bash".
func encodePermissionRules(rules []permissionRule) string {
	object := "{}"
	groupCounts := map[string]int{} // This counts the groups so far, by tool.
	for len(rules) > 0 {
		tool := rules[0].tool
		group := rules
		if end := slices.IndexFunc(rules, func(r permissionRule) bool { return r.tool != tool }); end >= 0 {
			group = rules[:end]
		}
		key := tool + strings.Repeat("*", groupCounts[tool]) + " *"
		patterns := json.RawMessage(encodePatterns(group))
		object = mergeJSON(object, jsonAt(patterns, key))
		groupCounts[tool]++
		rules = rules[len(group):]
	}
	return object
}

// encodePatterns returns a JSON object that maps the pattern of each rule to its action. If several rules have the same
// pattern, only the last is kept, in its own place in the order.
func encodePatterns(rules []permissionRule) string {
	object := "{}"
	for i, rule := range rules {
		isOverridden := slices.ContainsFunc(rules[i+1:], func(r permissionRule) bool { return r.pattern == rule.pattern })
		if !isOverridden {
			object = mergeJSON(object, jsonAt(rule.action, rule.pattern))
		}
	}
	return object
}
