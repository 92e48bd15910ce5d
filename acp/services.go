package acp

import (
	"slices"
	"sync"
)

// This file describes the sources of models that several presets share. See [Service].

// bedrock describes Amazon's platform for models. An agent that uses it needs the user's AWS credentials. The arguments
// are the service's Name and EnabledBy, which differ from one agent to another.
func bedrock(name string, enabledBy ...string) Service {
	return Service{
		Name:      name,
		EnabledBy: enabledBy,
		Variables: []string{"AWS_*"},
		Files:     []string{".aws/config", ".aws/credentials", ".aws/sso/cache"},
		Hosts:     bedrockHosts(),
	}
}

// bedrockHosts lists the hosts one by one. A wildcard would be unsafe, because anyone can have a host of their own
// under amazonaws.com.
var bedrockHosts = sync.OnceValue(func() []string {
	hosts := []string{"sts.amazonaws.com"}
	regions := []string{
		"us-east-1", "us-east-2", "us-west-1", "us-west-2", "ca-central-1", "sa-east-1",
		"eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3",
		"ap-northeast-1", "ap-northeast-2", "ap-south-1", "ap-southeast-1", "ap-southeast-2",
	}
	for _, region := range regions {
		for _, api := range []string{"bedrock", "bedrock-runtime", "sts", "oidc", "portal.sso"} {
			hosts = append(hosts, api+"."+region+".amazonaws.com")
		}
	}
	return slices.Clip(hosts) // All callers share the slice, so an append must copy it.
})

// vertex describes Google Cloud's platform for models. An agent that uses it needs the user's application default
// credentials. The arguments are as for [bedrock].
func vertex(name string, enabledBy ...string) Service {
	service := Service{
		Name:      name,
		EnabledBy: enabledBy,
		Variables: []string{"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*"},
		Files:     []string{".config/gcloud/application_default_credentials.json"},
		Hosts:     []string{"aiplatform.googleapis.com", "oauth2.googleapis.com", "sts.googleapis.com"},
	}
	for _, region := range []string{"us-central1", "us-east5", "europe-west1", "europe-west4", "asia-southeast1"} {
		service.Hosts = append(service.Hosts, region+"-aiplatform.googleapis.com")
	}
	return service
}

// modelVendors returns the services for an agent that can run any vendor's models. Each service has the name that the
// catalogue at models.dev gives it.
func modelVendors() []Service {
	api := func(name, keyVariable string, hosts ...string) Service {
		return Service{Name: name, EnabledBy: []string{keyVariable}, Hosts: hosts}
	}
	return []Service{
		api("anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com", "platform.claude.com"),
		api("cerebras", "CEREBRAS_API_KEY", "api.cerebras.ai"),
		api("deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
		api("fireworks-ai", "FIREWORKS_API_KEY", "api.fireworks.ai"),
		api("google", "GEMINI_API_KEY", "generativelanguage.googleapis.com"),
		api("google", "GOOGLE_GENERATIVE_AI_API_KEY", "generativelanguage.googleapis.com"),
		api("groq", "GROQ_API_KEY", "api.groq.com"),
		api("minimax", "MINIMAX_API_KEY", "api.minimax.io"),
		api("mistral", "MISTRAL_API_KEY", "api.mistral.ai"),
		api("moonshotai", "MOONSHOT_API_KEY", "api.moonshot.ai"),
		api("openai", "OPENAI_API_KEY", "api.openai.com", "auth.openai.com", "chatgpt.com"),
		api("openrouter", "OPENROUTER_API_KEY", "openrouter.ai"),
		api("togetherai", "TOGETHER_API_KEY", "api.together.xyz"),
		api("xai", "XAI_API_KEY", "api.x.ai"),
		api("zai", "ZHIPU_API_KEY", "api.z.ai"),
		{Name: "openai-codex", Hosts: []string{"auth.openai.com", "chatgpt.com"}},
		{Name: "github-copilot", Hosts: []string{"*.githubcopilot.com", "api.github.com"}},
		{
			Name:      "azure",
			EnabledBy: []string{"AZURE_API_KEY", "AZURE_OPENAI_API_KEY"},
			Variables: []string{"AZURE_OPENAI_*"},
		},
		bedrock("amazon-bedrock", "AWS_BEARER_TOKEN_BEDROCK"),
		vertex("google-vertex"),
	}
}

// vendorLogins describes the file in which OpenCode and pi keep a log-in for each vendor.
func vendorLogins(file string) *RotatingLogin {
	return &RotatingLogin{
		File:         file,
		RefreshField: "refresh",
		OtherFields:  []string{"access", "expires"},
		TokenHosts:   []string{"auth.openai.com", "platform.claude.com"},
	}
}
