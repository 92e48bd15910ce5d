package daemon

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// format1Dir is a fixed path that reveals nothing about a machine, because workspaces' paths end up in the stored
// files.
const format1Dir = "/tmp/muster-format1"

const format1Config = `provider: scripted
providers:
  scripted: {command: [muster, scripted-agent, ` + format1Dir + `/script.yaml], env: {MODE: quiet}}
  spare: {command: [muster, scripted-agent, ` + format1Dir + `/script.yaml]}
checks: [test -f README.md, test -f NEVER.md]
limits: {parallel: 5}
`

// format1Maker plays the person in the runs that are kept in format 1.
type format1Maker struct {
	*testing.T
	env    []string
	client *api.Client
	// answers maps an item's kind and task to the answers to give, in order. The last answer is repeated.
	// The key is the kind, a space and the task, which may be empty.
	answers map[string][]string
}

// makeFormat1 writes the store and the bundle in testdata anew. It takes four runs through as many kinds of event as it
// can. It runs only with -update-format1.
func makeFormat1(t *testing.T) {
	m := newFormat1Maker(t)
	m.answers = map[string][]string{
		"baseline ":      {"waive"},
		"budget ":        {"raise --text 20"},
		"plan ":          {"revise --text Again.", "approve"},
		"question ask":   {"reply --text English"},
		"permission ask": {"always", "deny --text No."},
		"halt stubborn":  {"accept --text Fine."},
		"halt hard":      {"take over"},
		"halt hopeless":  {"retry --agent spare", "skip"},
		"halt ":          {"accept --text Enough."},
	}
	m.sh("muster run --detach --budget 0.2 'Greet the reader'")
	m.sh("muster pause && muster resume")
	first := m.answerUntilEnd()
	m.sh("git checkout -q " + first.Branch)
	m.sh("echo mine > mine.txt && git add . && git commit -qm Mine && git checkout -q trunk")
	m.sh("muster revise --detach 'Add a farewell'")
	revised := m.answerUntilEnd()
	m.sh("muster apply && muster export --format bundle -o ../run.muster")
	midRevision := (first.Seq + revised.Seq) / 2
	m.sh(fmt.Sprintf("muster fork %s --at %d --detach && muster cancel", first.Trace, midRevision))
	m.sh("muster run --detach --yes --workflow coordinator 'Coordinate the notes'")
	m.answerUntilEnd()
	m.sh("muster run --detach 'Greet the reader again' && muster wait; muster daemon stop")

	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	store, err := os.ReadFile(filepath.Join(m.client.Paths.State, storeName))
	m.check(err)
	_, err = packer.Write(store)
	m.check(err)
	m.check(packer.Close())
	bundle, err := os.ReadFile(format1Dir + "/run.muster")
	m.check(err)
	m.check(os.MkdirAll(filepath.Dir(format1Bundle), 0o755))
	m.check(os.WriteFile(format1Store, packed.Bytes(), 0o644))
	m.check(os.WriteFile(format1Bundle, bundle, 0o644))
}

func newFormat1Maker(t *testing.T) *format1Maker {
	m := &format1Maker{
		T:   t,
		env: []string{"HOME=" + format1Dir + "/home", "PATH=" + format1Dir + "/bin", "USER=ada", "GIT_CONFIG_NOSYSTEM=1"},
	}
	m.check(os.Mkdir(format1Dir, 0o755))
	t.Cleanup(func() { m.check(os.RemoveAll(format1Dir)) })
	script, err := os.ReadFile("testdata/format1/script.yaml")
	m.check(err)
	for name, content := range map[string]string{
		"script.yaml": string(script), "home/.config/muster/config.yaml": format1Config, "repo/README.md": "hello\n",
		"home/.gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = trunk\n",
	} {
		path := filepath.Join(format1Dir, name)
		m.check(os.MkdirAll(filepath.Dir(path), 0o755))
		m.check(os.WriteFile(path, []byte(content), 0o644))
	}
	build := exec.Command("go", "build", "-o", format1Dir+"/bin/muster", "../../cmd/muster")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, name := range []string{"git", "sh", "touch", "rm"} {
		path, err := exec.LookPath(name)
		m.check(err)
		m.check(os.Symlink(path, format1Dir+"/bin/"+name))
	}
	t.Setenv("XDG_STATE_HOME", format1Dir+"/home/.local/state")
	repo, err := filepath.EvalSymlinks(format1Dir + "/repo")
	m.check(err)
	paths, err := api.Locate(repo)
	m.check(err)
	m.client = api.NewClient(paths, "")
	m.client.Caller = api.Caller{Actor: core.Person("ada"), Env: m.env}
	m.sh("git init -q && git add . && git commit -qm Start")
	t.Cleanup(func() { m.sh("muster daemon stop") })
	return m
}

func (m *format1Maker) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *format1Maker) sh(command string) {
	m.Helper()
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = format1Dir+"/repo", m.env
	if output, err := cmd.CombinedOutput(); err != nil {
		m.Fatalf("%s: %v: %s", command, err, output)
	}
}

// answerUntilEnd answers the inbox until the newest run is done.
func (m *format1Maker) answerUntilEnd() core.Status {
	const maxAnswers = 50
	for range maxAnswers {
		status, err := api.Wait.Do(m.Context(), m.client, api.RunRequest{})
		m.check(err)
		items, err := api.Inbox.Do(m.Context(), m.client, api.None{})
		m.check(err)
		if status.State == core.Done {
			return status
		} else if len(items) == 0 {
			m.Fatalf("the run is %s: %s", status.State, status.Summary)
		}
		m.answer(items[0].Item)
	}
	m.Fatal("the run keeps asking")
	return core.Status{}
}

// answer gives the next answer for an item. The answer "take over" means that the person finishes the task by hand.
func (m *format1Maker) answer(item core.Item) {
	key := fmt.Sprintf("%s %s", item.Kind, item.Task)
	answers := m.answers[key]
	if len(answers) == 0 {
		described, _ := json.Marshal(item)
		m.Fatalf("no answer is listed for the item %s", described)
	}
	m.Logf("%s: %s: %s", key, item.Title, answers[0])
	if len(answers) > 1 {
		m.answers[key] = answers[1:]
	}
	if answers[0] != "take over" {
		m.sh(fmt.Sprintf("muster answer %s %s", item.ID, answers[0]))
		return
	}
	opened, err := api.TakeOver.Do(m.Context(), m.client, api.TaskRequest{Task: item.Task})
	m.check(err)
	m.sh("echo by a person >> " + opened.Dir + "/hard.txt")
	_, err = m.client.Command(m.Context(), "", core.HandBack{Task: item.Task, Submit: true})
	m.check(err)
}
