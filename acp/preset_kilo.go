package acp

// kiloPreset is for Kilo, which is a fork of OpenCode. It also reads a repository's files under OpenCode's names and
// under its own former name.
func kiloPreset() Preset {
	family := openCodeFamily{
		program:    "kilo",
		otherNames: []string{"kilocode", "opencode"},
		envPrefix:  "KILO_",
		mode:       "code",
	}
	preset := family.preset()
	preset.Packages = []string{"@kilocode/cli@7.7.7"}
	preset.Access.Hosts = []string{"kilo.ai", "*.kilo.ai", "models.dev"}
	preset.Access.QuietHosts = []string{"*.posthog.com"}
	preset.Repository.Settings = append(preset.Repository.Settings, ".kilo/mcp.json", ".kilocode/mcp.json")
	preset.env = append(preset.env, "KILO_TELEMETRY_LEVEL=off")
	return preset
}
