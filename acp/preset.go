package acp

import (
	"slices"
)

// Preset is what muster knows about one agent. The zero Preset stands for any other command that speaks ACP.
// Each preset has a file of its own, and is listed in [Presets].
type Preset struct {
	Name    string
	Command []string // Command starts the agent, which then speaks ACP.
	// Packages are the npm packages that provide Command, each at the version that was tested. There must be at
	// least one, and the first is the agent itself.
	Packages []string
	// Client is the agent's own program, such as "claude". It is set only if Command is a separate adapter, which
	// translates between ACP and that program. People often have the client installed, and not the adapter.
	Client string
	// Helpers are other programs in Packages that Command starts.
	Helpers []string
	// Login is the command that a person runs in a terminal to log in.
	Login []string
	// LoginNote is a sentence that says which kinds of log-in work.
	LoginNote string
	// Unasked is a sentence that says what the agent does without asking muster.
	Unasked string

	// In the comments on these flags, "it" is the agent.
	ReportsCost      bool // It reports its cost in dollars, so a budget in dollars needs no price for it.
	TakesTemperature bool // It can be given a temperature.
	LogsInLate       bool // It opens a session even when it is logged out, so only a prompt tests the log-in.
	MigratesAtStart  bool // A start may create or upgrade its database, and two doing so at once crash.
	IgnoresMCP       bool // It ignores a client's MCP servers, so it gets muster's tools as a command.
	ReadsByShell     bool // It has no tool that reads a file, so every role needs commands that only read.

	Home       Home
	Access     Access
	Repository Repository

	env       []string             // env holds the variables for every launch, as NAME=VALUE.
	configure func(*launchBuilder) // configure applies the options of one launch.
	// ignoreRepository keeps the agent from reading the repository's settings. It is nil if that cannot be done.
	ignoreRepository func(*launchBuilder)
	quirks           quirks
}

// Home describes an agent's files in the user's home. In the sandbox, the agent gets a throw-away home that is built
// from this description. Every path is relative to the home, and says where the file is by default.
type Home struct {
	// Moved lists the variables with which a user can move the files elsewhere.
	Moved []MovedFolder
	// Settings are JSON, TOML or .env files. They are copied, and searched for the variables, hosts, programs and files
	// that they name. A preset lists at least one, with its main file first.
	Settings []string
	// Copied are globs of further files and folders to copy, such as skills and instructions.
	Copied []string
	// CopiedLogin are log-in files whose tokens do not rotate, so that a copy does no harm to the original.
	CopiedLogin []string
	// RotatingLogin is a log-in whose refresh token works only once. When the agent or the user's own client refreshes
	// it, the other must get the new tokens. It is nil if the agent has no such log-in.
	RotatingLogin *RotatingLogin
	// Conversations is the folder in which the agent stores conversations. Its files outlast the throw-away home, because
	// muster keeps them in its own state folder. A preset must set this field. If it is empty, as in the zero Preset,
	// none of the fields above is used.
	Conversations string
	// OwnConversations is where the user's own client stores them. It is empty if that is Conversations.
	OwnConversations string
	// ConversationFiles returns globs, relative to OwnConversations, of the files that hold one conversation.
	ConversationFiles func(session string) []string
}

// MovedFolder says that if Variable is set, the folder Path is at $Variable/Suffix.
type MovedFolder struct{ Path, Variable, Suffix string }

// RotatingLogin describes a JSON file that holds one or more sets of OAuth tokens.
type RotatingLogin struct {
	File string // File is relative to the home.
	// Lock names a folder beside the file, which exists while a process refreshes a token. It is empty for an agent
	// that takes no lock.
	Lock string
	// Variable tells the agent to use another folder for the file and the lock. If there is no such variable, the
	// agent is given a symbolic link, and must rewrite the file in place.
	Variable string
	// RefreshField is the key of a refresh token. Every object that has this key is a set of tokens.
	RefreshField string
	// OtherFields are the other keys whose values a refresh changes, in a set or at the top of the file.
	OtherFields []string
	// TokenHosts are the hosts that the agent calls to refresh a token.
	TokenHosts []string
}

// Access is what an agent needs from outside the sandbox, besides its home and what its settings name.
type Access struct {
	Variables  []string // Variables hold the agent's own keys and endpoints. A name may contain "*".
	Hosts      []string // Hosts are those that the agent may reach without asking.
	QuietHosts []string // QuietHosts receive the agent's telemetry. They are refused without asking.
	// Services are other sources of models. The agent gets access to one only if the user has set it up.
	Services []Service
}

// Service is a source of models, such as a cloud platform or another vendor's API.
type Service struct {
	// The user has set the service up if the agent's settings or its log-in contain Name. The same is true if one of
	// the variables in EnabledBy is set, or is named in the settings. Either field may be empty.
	Name      string
	EnabledBy []string
	Variables []string // Variables are needed as well as those in EnabledBy.
	Files     []string // Files are relative to the home, and are mounted read-only.
	Hosts     []string
}

// Repository describes the files in a repository that an agent reads. All paths are globs.
type Repository struct {
	// Instructions are files that hold only text for the model.
	Instructions []string
	// Settings are files that can make the agent start programs, or loosen its rules. The user must trust them. A JSON or
	// TOML file that has only HarmlessKeys does neither, and needs no trust.
	Settings []string
	// HarmlessKeys are written with dots between nested keys.
	HarmlessKeys []string
	// Rewritten are the settings files that the agent upgrades in place when it starts.
	Rewritten []string
	// Mixed is for files that are usually harmless, such as skills. It maps a glob to a function that is given a file's
	// text. The file counts as settings only if the function returns true. If the glob matches the files of a folder,
	// only the Markdown files are looked at.
	Mixed map[string]func(text string) bool
}

// quirks are the ways in which an agent differs from what the protocol leads one to expect. In the comments on the
// flags, "it" is the agent.
type quirks struct {
	modelAtLaunch    bool // The model is named when it starts, and is not set in the session.
	omitsReasoning   bool // Its counts of output and total tokens leave out its reasoning.
	titleIsCommand   bool // A shell call's title is its command line, which is given nowhere else.
	errorsAreText    bool // A failed model call is reported only as a last piece of text that starts with "Error: ".
	tokensAreTotals  bool // The tokens in a turn's reply are those of all the turns of its process.
	asksByExtension  bool // Its requests for permission come from muster's extension. See piExtension.
	pollsForSteering bool // It asks the client for steering messages between its model calls.

	// toolSeparator is set if an MCP call is marked only by its first title. That is the server's name, this
	// separator, and the tool's name.
	toolSeparator string

	// modelName converts a model's id in the session to the name that the launch takes. It is nil if they are the same.
	modelName func(id string) string

	// costProbe is a prompt that calls no model and makes the agent report a loaded session's total cost. When Claude
	// loads a session, it counts on from the total that it had at its last clean exit. muster cannot know that total
	// without asking.
	costProbe string
}

// Presets returns the presets, in order of preference.
func Presets() []Preset {
	return []Preset{
		claudePreset(), codexPreset(), geminiPreset(), openCodePreset(), qwenPreset(),
		copilotPreset(), kiloPreset(), piPreset(),
	}
}

// Lookup returns the preset of that name. If there is none, it returns the zero Preset and false.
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
