package demo

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// sample holds the files of the sample repository.
//
//go:embed sample
var sample embed.FS

const (
	configName = "config.yaml"
	configText = `project: till
provider: scripted
providers:
  scripted: {command: %s}
checks: [sh test.sh]
permissions: {default: ask} # The demo shows a permission request, which a full sandbox would make needless.
`
	gitConfig = "[user]\nname = Demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n"
)

// isComplete reports whether a demo's folder was set up to the end. The configuration is written last.
func isComplete(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, configName))
	return err == nil
}

// populate writes the sample repository, the agents' script and the configuration. agent is as for New.
func (f *Folder) populate(interactive bool, agent []string) error {
	scriptPath := filepath.Join(f.dir, "script.json")
	if err := f.makeRepo(); err != nil {
		return err
	}
	if err := writeScript(scriptPath, interactive); err != nil {
		return err
	}
	command, err := json.Marshal(append(agent, scriptPath)) // A JSON list is valid YAML.
	if err != nil {
		return err
	}
	return os.WriteFile(f.Config(), fmt.Appendf(nil, configText, command), 0o600)
}

func writeScript(path string, interactive bool) error {
	s, err := script(interactive)
	if err != nil {
		return err
	}
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// makeRepo creates the sample repository with one commit, and a home folder that gives git an identity.
func (f *Folder) makeRepo() error {
	files, err := fs.Sub(sample, "sample")
	if err != nil {
		return err
	}
	if err := os.CopyFS(f.Repo(), files); err != nil {
		return err
	}
	if err := os.Mkdir(f.home(), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(f.home(), ".gitconfig"), []byte(gitConfig), 0o600); err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", `git init -q && git add . && git commit -qm "Add up a basket"`)
	cmd.Dir = f.Repo()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("making the sample repository, which needs git: %w: %s", err, output)
	}
	return nil
}
