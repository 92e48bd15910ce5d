package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/core"
)

// skillText is a skill, which is a file of instructions that a coding agent loads when it needs them.
//
//go:embed skill.md
var skillText string

func skillCommand(a *app) *cobra.Command {
	var install, force bool
	cmd := &cobra.Command{
		Use:   "skill [claude|codex]",
		Short: "Teach Claude Code or Codex to use muster",
		Long: `Print a short skill that teaches a coding agent to hand a job to muster and collect
the result. With --install, save it where Claude Code and Codex look for your skills,
or only for the one that you name. A skill that you have edited is not overwritten
without --force.`,
		Example:           "  muster skill\n  muster skill --install\n  muster skill --install codex",
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(oneOf("claude", "codex")),
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := skillFiles(args)
			if err != nil {
				return err
			}
			if !install {
				_, err := a.out.WriteString(skillText)
				return err
			}
			for _, file := range files {
				if err := installSkill(file, force); err != nil {
					return err
				}
				a.say("Installed %s.", shellWord(file))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&install, "install", false, "save the skill in your home folder, in place of printing it")
	cmd.Flags().BoolVar(&force, "force", false, "with --install, replace a different skill of the same name")
	return cmd
}

// skillFiles returns where the skill goes for the named agent, or for both if none is named.
func skillFiles(agents []string) ([]string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	folders := map[string]string{
		"claude": cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")),
		"codex":  filepath.Join(home, ".agents"),
	}
	if len(agents) == 0 {
		agents = []string{"claude", "codex"}
	}
	var files []string
	for _, agent := range agents {
		if folders[agent] == "" {
			return nil, core.Invalidf("the skill is for claude or codex, not %q", agent)
		}
		files = append(files, filepath.Join(folders[agent], "skills", "muster", "SKILL.md"))
	}
	return files, nil
}

// installSkill writes the skill to a file. It replaces a file with another text only if force is true.
func installSkill(file string, force bool) error {
	existing, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// There is nothing to overwrite.
	case err != nil:
		return err
	case string(existing) != skillText && !force:
		return fmt.Errorf("%s differs from this version's skill, so it was kept; --force replaces it", file)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(skillText), 0o644)
}
