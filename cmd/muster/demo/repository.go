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

//go:embed sample
var sample embed.FS

const (
	configName = "config.yaml"
	configText = `project: till
provider: scripted
providers:
  scripted: {command: %s}
checks: [sh test.sh]
`
	gitConfig = "[user]\nname = Demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n"
)

// furnished reports whether furnish got to its end.
func furnished(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, configName))
	return err == nil
}

func (s *Stage) furnish(watched bool, agent []string) error {
	scriptPath := filepath.Join(s.dir, "script.json")
	if err := s.makeRepo(); err != nil {
		return err
	}
	if err := writeScript(scriptPath, watched); err != nil {
		return err
	}
	command, err := json.Marshal(append(agent, scriptPath))
	if err != nil {
		return err
	}
	return os.WriteFile(s.Config(), fmt.Appendf(nil, configText, command), 0o600)
}

func writeScript(path string, watched bool) error {
	s, err := script(watched)
	if err != nil {
		return err
	}
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func (s *Stage) makeRepo() error {
	files, err := fs.Sub(sample, "sample")
	if err == nil {
		err = os.CopyFS(s.Repo(), files)
	}
	if err == nil {
		err = os.Mkdir(s.home(), 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(s.home(), ".gitconfig"), []byte(gitConfig), 0o600)
	}
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", `git init -q && git add . && git commit -qm "Add up a basket"`)
	cmd.Dir = s.Repo()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("making the sample repository, which needs git: %w: %s", err, output)
	}
	return nil
}
