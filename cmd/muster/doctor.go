package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func doctorCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "doctor",
		Short: "Start each provider and say what works",
		Long: "Start each provider as a run would, and report its version, its log-in, whether it reached\n" +
			"muster's tools, what it does without asking, and what the sandbox protects. Claude and OpenCode\n" +
			"show that they are logged out only when prompted, so each is sent one line. It exits 1 if a\n" +
			"run could not start, or would use a provider that does not work.",
		Example: "  muster doctor\n  muster doctor --json",
		Args:    between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !a.json {
				a.note("Starting each provider…")
			}
			found, err := call(cmd.Context(), a, api.Doctor, api.None{})
			switch {
			case err == nil && a.json:
				err = a.printJSON(found)
			case err == nil:
				printDiagnosis(a, found)
			}
			if err == nil && !found.Healthy {
				return exitFailed
			}
			return err
		},
	})
}

func printDiagnosis(a *app, found api.Diagnosis) {
	for _, c := range found.Providers {
		if c.Installed {
			printProviderDiagnosis(a, c)
		}
	}
	for _, c := range found.Providers {
		if c.OnlyClient {
			a.say("- %s is installed, but its ACP adapter is not: %s", line(c.Name), c.Install)
		} else if !c.Installed {
			a.say("- %s is not installed%s", line(c.Name), prefixed(": ", c.Install))
		}
	}
	a.say("\nSandbox: %s", core.DescribeConfinement(found.Confinement))
	if found.SandboxAdvice != "" {
		a.say("%s", text.Clean(found.SandboxAdvice))
	}
	if found.Problem != "" {
		a.say("\nA run cannot start: %s", text.Clean(found.Problem))
	}
}

func printProviderDiagnosis(a *app, c api.ProviderDiagnosis) {
	mark, login, tools := "✓", "unknown", "not reached"
	if c.Problem != "" {
		mark = "✗"
	}
	if c.Tools {
		tools = "reached"
	}
	if c.LoggedIn != nil && *c.LoggedIn {
		login = "logged in"
	} else if c.LoggedIn != nil {
		login = "logged out" + prefixed("; run: ", strings.Join(c.Login, " "))
	}
	rows := [][]string{
		{"  version", line(strings.TrimSpace(c.Agent + " " + c.Version))},
		{"  log-in", login},
		{"  tools", tools},
		{"  unasked", c.Unasked},
	}
	if c.LoginNote != "" && (c.LoggedIn == nil || !*c.LoggedIn || c.Problem != "") {
		rows = append(rows, []string{"  note", c.LoginNote})
	}
	for _, notice := range c.Notices {
		rows = append(rows, []string{"  note", line(notice)})
	}
	if c.Used {
		a.say("%s %s (in use)", mark, line(c.Name))
	} else {
		a.say("%s %s", mark, line(c.Name))
	}
	a.table(rows)
	if c.Problem != "" {
		a.say("%s", quoted(c.Problem, text.Clean))
	}
	a.say("")
}

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}
