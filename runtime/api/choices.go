package api

// These endpoints help a person to write a goal or a message.
const (
	// GoalChoices lists what can be chosen for a new run.
	GoalChoices Call[None, GoalOptions] = "goal-choices"
	// TrackedFiles lists the paths in the checkout's HEAD, for completion.
	TrackedFiles Call[None, []string] = "tracked-files"
)

// GoalOptions are the choices for a new run, apart from its provider's models.
type GoalOptions struct {
	// Provider and Workflow are what the configuration would use.
	Provider  string   `json:"provider"`
	Workflow  string   `json:"workflow"`
	Workflows []string `json:"workflows"`
	// ChatProvider is the provider that a conversation would use.
	ChatProvider string `json:"chat_provider"`
	// Branches lists the person's own branches, with the most recently changed first.
	Branches []string `json:"branches"`
}
