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
	// Provider is the planner's provider, or the developer's if the configured workflow has no planner.
	Provider string `json:"provider"`
	// Workflow is the configured workflow, and Workflows are the built-in ones.
	Workflow  string   `json:"workflow"`
	Workflows []string `json:"workflows"`
	// ChatProvider is the provider that a conversation would use.
	ChatProvider string `json:"chat_provider"`
	// Branches lists the most recently changed branches, newest first, without those that start with "muster/".
	Branches []string `json:"branches"`
}
