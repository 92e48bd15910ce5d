package acp

import (
	"regexp"
	"slices"
)

// Preset is what muster knows about one agent. The zero Preset stands for any other command that speaks ACP.
// Each preset has a file of its own, and is listed in [Presets].
type Preset struct {
	Name     string
	Command  []string
	Packages []string // the npm packages that provide Command, each at the version that was tested
	// Client is the agent's own program, if Command is a separate adapter. People often have only the client.
	Client    string
	Login     []string // the command that a person runs in a terminal to log in
	LoginNote string   // a sentence about which kinds of log-in work
	Unasked   string   // a sentence about what it does without asking muster

	ReportsCost      bool
	TakesTemperature bool
	LogsInLate       bool // It opens a session even when it is logged out, so only a prompt shows that.
	MigratesAtStart  bool // A start may create or upgrade its database, and two doing so at once crash.
	IgnoresMCP       bool // It ignores a client's MCP servers, so it gets muster's tools as a command.

	Home       Home
	Access     Access
	Repository Repository

	env       []string             // variables for every launch, as NAME=VALUE
	configure func(*launchBuilder) // applies the options of one launch
	// ignoreRepository keeps the agent from reading the repository's settings. It is nil if that cannot be done.
	ignoreRepository func(*launchBuilder)
	quirks           quirks
}

// Home describes an agent's files in the user's home. In the sandbox, the agent gets a throw-away home that is
// built from this. Every path is relative to the home, and says where the file is by default.
type Home struct {
	// Moved lists the variables with which a user can move the files elsewhere.
	Moved []MovedFolder
	// Settings are JSON or TOML files. They are copied, and searched for the variables and hosts that they name.
	Settings []string
	// Copied are globs of further files and folders to copy, such as skills and instructions.
	Copied []string
	// CopiedLogin are log-in files whose tokens do not rotate, so that a copy does no harm to the original.
	CopiedLogin []string
	// SharedLogin is a log-in file that the agent rewrites in place. The user's own file is mounted, writable, so
	// that a refreshed token is seen on both sides at once.
	SharedLogin string
	// LockedLogin is a log-in file that the agent replaces by renaming, which a mounted file does not allow.
	LockedLogin *LockedLogin
	// Conversations is the folder in which the agent stores conversations. It is kept in muster's state.
	Conversations string
	// OwnConversations is where the user's own client stores them. It is empty if that is Conversations.
	OwnConversations string
	// ConversationFiles returns globs, relative to OwnConversations, of the files that hold one conversation.
	ConversationFiles func(session string) []string
}

// MovedFolder says that if Variable is set, the folder Path is at $Variable/Suffix.
type MovedFolder struct{ Path, Variable, Suffix string }

// LockedLogin describes a JSON file of tokens that the agent refreshes while it holds a lock.
type LockedLogin struct {
	Folder string // relative to the home
	File   string // in Folder
	Lock   string // a folder in Folder, which exists while a process holds the lock
	// Variable tells the agent to use another folder for the file and the lock, and for nothing else.
	Variable string
	// Keys are the top-level keys whose values a refresh changes. Only those are copied to the user's file.
	Keys []string
	// RefreshToken is the path of the refresh token in the JSON, with dots between keys.
	RefreshToken string
	// TokenHost is the host that the agent calls to refresh the token.
	TokenHost string
}

// Access is what an agent needs from outside the sandbox, besides its home and what its settings name.
type Access struct {
	Variables  []string // its own keys and endpoints; a name may contain "*"
	Hosts      []string
	QuietHosts []string // its telemetry, which is refused without asking
	// Services are other sources of models. The agent gets access to one only if the user has set it up.
	Services []Service
}

// Service is a source of models, such as a cloud platform or another vendor's API.
type Service struct {
	// The user has set it up if one of the variables EnabledBy is set, or if the agent's settings or log-in
	// contain Name.
	Name      string
	EnabledBy []string
	Variables []string // needed besides those in EnabledBy
	Files     []string // relative to the home; they are mounted read-only
	Hosts     []string
}

// Repository describes the files in a repository that an agent reads. All paths are globs.
type Repository struct {
	Instructions []string // only text for the model
	// Settings can start programs or loosen rules. A JSON or TOML file that has only HarmlessKeys does neither.
	Settings     []string
	HarmlessKeys []string // with dots between nested keys
	// Mixed files are usually harmless. One counts as settings only if its text matches the pattern.
	Mixed map[string]*regexp.Regexp
}

// quirks are the ways in which an agent differs from what the protocol leads one to expect.
type quirks struct {
	modelAtLaunch    bool // The model is named when it starts, and is not set in the session.
	omitsReasoning   bool // Its counts of output and total tokens leave out its reasoning.
	titleIsCommand   bool // A shell call's title is its command line, which is given nowhere else.
	titleIsTool      bool // An MCP call is marked only by a first title of the form SERVER_TOOL.
	pollsForSteering bool // It asks the client for steering messages between its model calls.

	// costProbe is a prompt that calls no model and makes the agent report a loaded session's total cost. Claude
	// continues from the total at its last clean exit, which muster cannot know otherwise.
	costProbe string
}

// Presets returns the presets, in order of preference.
func Presets() []Preset {
	return []Preset{claudePreset(), codexPreset(), geminiPreset(), openCodePreset(), qwenPreset()}
}

// Lookup returns the preset of that name, or else the zero Preset.
func Lookup(name string) (Preset, bool) {
	all := Presets()
	if i := slices.IndexFunc(all, func(p Preset) bool { return p.Name == name }); i >= 0 {
		return all[i], true
	}
	return Preset{}, false
}

// InstallCommand returns the command that installs the agent. It is empty for the zero Preset.
func (p Preset) InstallCommand() string {
	if p.Name == "" {
		return ""
	}
	return "muster providers add " + p.Name
}
