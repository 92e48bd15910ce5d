package api

import "github.com/muster/muster/runtime/core"

// These endpoints install providers and list what they offer.
const (
	// InstallProvider installs the tested version of a preset into muster's own folder. It can take a minute.
	InstallProvider Call[InstallRequest, Provider] = "install-provider"
	// ProviderChoices lists a provider's models, and the efforts of one model. Unless the daemon has the answer
	// already, it starts the provider, which takes a few seconds. No model is called.
	ProviderChoices Call[ChoicesRequest, Choices] = "provider-choices"
)

// InstallRequest names a preset.
type InstallRequest struct {
	Name string `json:"name"`
}

// ChoicesRequest names a provider.
type ChoicesRequest struct {
	Provider string `json:"provider"`
	// Model is the model whose efforts are wanted. If it is empty, that is the provider's default.
	Model string `json:"model,omitempty"`
	// Commands asks for the provider's slash commands too. A provider sends them a moment after it has started.
	Commands bool `json:"commands,omitempty"`
}

// Choices are the values that a provider lists. A list is empty if the provider offers no such choice.
type Choices struct {
	Models   []Choice            `json:"models"`
	Efforts  []Choice            `json:"efforts"`
	Commands []core.SlashCommand `json:"commands,omitempty"`
}

// Choice is a model or an effort. Its text comes from the provider.
type Choice struct {
	Value   string `json:"value"`
	Name    string `json:"name"`
	Default bool   `json:"default,omitempty"`
}
