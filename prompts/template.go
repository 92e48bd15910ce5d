package prompts

import (
	"cmp"
	"embed"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

//go:embed *.md
var descriptions embed.FS

func coordinates(b core.Brief) bool { return b.Role == core.Planner && b.Delegates }

func describeRole(b core.Brief) (string, error) {
	if b.Template != "" && !b.Talking {
		return expand(b)
	}
	name := string(b.Role)
	if coordinates(b) {
		name = "coordinator"
	} else if b.Talking {
		name = "chat"
	}
	description, err := descriptions.ReadFile(name + ".md")
	if err != nil {
		return "", fmt.Errorf("there is no prompt for the role %q", b.Role)
	}
	return strings.TrimSpace(string(description)), nil
}

// CheckTemplate says what is wrong with a user's template, and on which line.
// A template is in Go's text/template syntax, and may use its vars, project,
// goal, role and task (the id), each as {{name}} or {{.name}}.
func CheckTemplate(text string, vars map[string]string) error {
	_, err := expand(
		core.Brief{Template: text, Vars: vars, Project: "project", Goal: "goal", Role: core.Executor, TaskID: "task"},
	)
	return err
}

func expand(b core.Brief) (string, error) {
	values := map[string]string{
		"project": b.Project,
		"goal":    labelled("", b.Goal),
		"role":    string(b.Role),
		"task":    string(cmp.Or(b.TaskID, "-")),
	}
	maps.Copy(values, b.Vars)
	funcs := template.FuncMap{}
	for name, value := range values {
		if token.IsIdentifier(name) || token.IsKeyword(name) {
			funcs[name] = func() string { return value }
		}
	}
	var out strings.Builder
	t, err := template.New("").Funcs(funcs).Parse(text.Decode([]byte(b.Template)))
	if err == nil {
		err = checkNames(t.Tree, t.Root, values)
	}
	if err == nil {
		err = t.Execute(&out, values)
	}
	if err != nil {
		return "", explain(err, values)
	}
	return strings.TrimSpace(text.Clean(out.String())), nil
}

// explain rewords the template package's errors, which begin "template: :LINE".
func explain(err error, values map[string]string) error {
	message := strings.Replace(err.Error(), "template: :", "line ", 1)
	if strings.HasSuffix(message, " not defined") {
		message = strings.NewReplacer("function ", "the name ", " not defined", " is not defined").Replace(message) +
			": add it to vars, or use one of " + strings.Join(slices.Sorted(maps.Keys(values)), ", ")
	}
	return core.Invalidf("template: %s", message)
}

// conditions are the built-in functions that a template may call. The others can make text grow without bound.
var conditions = []string{"and", "or", "not", "eq", "ne", "index"}

// checkNames finds unknown names, even in a branch that is seldom taken. It also refuses loops and calls. A template's
// values are all text, so it needs neither, and they might never end.
func checkNames(tree *parse.Tree, node parse.Node, values map[string]string) error {
	name := ""
	switch n := node.(type) {
	case *parse.RangeNode, *parse.TemplateNode:
		return fmt.Errorf("line %s: range, template and block cannot be used here", lineOf(tree, node))
	case *parse.IdentifierNode:
		if _, known := values[n.Ident]; !known && !slices.Contains(conditions, n.Ident) {
			return fmt.Errorf(
				"line %s: %s cannot be used here; the functions are %s",
				lineOf(tree, node),
				n.Ident,
				strings.Join(conditions, ", "),
			)
		}
	case *parse.FieldNode:
		name = n.Ident[0]
	case *parse.VariableNode:
		if n.Ident[0] == "$" && len(n.Ident) > 1 {
			name = n.Ident[1]
		}
	}
	if _, known := values[name]; name != "" && !known {
		return fmt.Errorf("line %s: the name %q not defined", lineOf(tree, node), name)
	}
	for _, child := range children(node) {
		if err := checkNames(tree, child, values); err != nil {
			return err
		}
	}
	return nil
}

func lineOf(tree *parse.Tree, node parse.Node) string {
	location, _ := tree.ErrorContext(node)
	return strings.Split(location, ":")[1]
}

func children(node parse.Node) (nodes []parse.Node) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			return n.Nodes
		}
	case *parse.ActionNode:
		return []parse.Node{n.Pipe}
	case *parse.IfNode:
		return []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.WithNode:
		return []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.ChainNode:
		return []parse.Node{n.Node}
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			nodes = append(nodes, command.Args...)
		}
	}
	return nodes
}
