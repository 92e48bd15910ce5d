package tui

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func (m *model) editPlan() {
	item := m.item()
	m.edit(item, "Approve the plan as you edited it?", m.run.Proposal, func(edited string) {
		m.send(core.Answer{Item: item.ID, Option: core.Approve}, &api.File{Name: "the edited plan", Data: []byte(edited)})
	})
}

// amend changes what a halted task is held to, or the repository's checks and setup.
func (m *model) amend(item *core.Item) {
	list := func(values []string) *[]string { return new(append([]string{}, values...)) }
	now := core.Amendment{Checks: list(m.run.Checks), Setup: &m.run.Setup}
	if t := m.run.Task(item.Task); t != nil {
		now = core.Amendment{Checks: list(t.Verification), Scope: list(t.Scope), Criteria: list(t.Criteria)}
	}
	m.edit(item, "Go on with your changes?", now, func(edited string) {
		m.send(core.Answer{Item: item.ID, Option: core.Edit, Text: edited}, nil)
	})
}

// edit opens a value as YAML in the person's editor. What they write is kept
// with the item, so that after a refusal they go on from there.
func (m *model) edit(item *core.Item, question string, value any, submit func(edited string)) {
	original, err := toYAML(value)
	if err != nil {
		m.fail(err)
		return
	}
	m.openEditor(cmp.Or(m.inbox.drafts[item.ID], original), func(edited string) {
		m.inbox.drafts = (map[core.ItemID]string{item.ID: edited})
		if edited == original || edited == "" {
			m.tell("Nothing was changed.")
			return
		}
		m.confirm(
			question,
			"If not, your text is kept for when you press "+m.keys.label("edit")+" again.",
			func() { submit(edited) },
		)
	})
}

// toYAML writes a value with the names and the order of its JSON.
func toYAML(value any) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(nodeOf(gjson.ParseBytes(data))), encoder.Close())
	return out.String(), err
}

func nodeOf(value gjson.Result) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	switch {
	case value.Type == gjson.String:
		node.SetString(value.Str)
		if strings.TrimLeftFunc(value.Str, unicode.IsSpace) != value.Str {
			node.Style = yaml.DoubleQuotedStyle // the library cannot read its own block that starts so
		}
		return node
	case value.Type != gjson.JSON:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
	case value.IsObject():
		node.Kind = yaml.MappingNode
	}
	for key, child := range value.ForEach {
		if node.Kind == yaml.MappingNode {
			node.Content = append(node.Content, nodeOf(key))
		}
		node.Content = append(node.Content, nodeOf(child))
	}
	return node
}

func (m *model) openEditor(text string, then func(edited string)) {
	file, err := os.CreateTemp("", "muster-*.yaml")
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		m.fail(err)
		return
	}
	// Like git, let the shell split the editor's name from its flags.
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	m.lend(exec.Command("sh", "-c", editor+` "$1"`, "sh", file.Name()), func(ran error) {
		edited, err := os.ReadFile(file.Name())
		_ = os.Remove(file.Name()) // at worst a temporary file stays
		err = cmp.Or(ran, err)
		if err != nil {
			m.fail(err)
			return
		}
		then(string(edited))
	})
}
