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

// descriptions holds the built-in description of each role.
//
//go:embed *.md
var descriptions embed.FS

// isCoordinator reports whether the agent is a coordinator, which is a planner that delegates tasks.
func isCoordinator(b core.Brief) bool { return b.Role == core.Planner && b.Delegates }

// describeRole returns the description of the agent's role: the user's template, or else one of the Markdown files.
// An agent that is talking to a person never gets the template.
func describeRole(b core.Brief) (string, error) {
	if b.Template != "" && !b.Talking {
		return expandTemplate(b)
	}
	name := string(b.Role)
	if isCoordinator(b) {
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

// CheckTemplate says what is wrong with a user's template, and on which line. A template is in Go's text/template
// syntax. It may use the names in vars, and project, goal, role and task (the task's id), as {{name}} or {{.name}}.
func CheckTemplate(text string, vars map[string]string) error {
	sample := core.Brief{
		Template: text,
		Vars:     vars,
		Project:  "project",
		Goal:     "goal",
		Role:     core.Executor,
		TaskID:   "task",
	}
	_, err := expandTemplate(sample)
	return err
}

// expandTemplate fills in the user's template of a role.
func expandTemplate(b core.Brief) (string, error) {
	values := map[string]string{
		"project": b.Project,
		"goal":    unlabelled(b.Goal),
		"role":    string(b.Role),
		"task":    string(cmp.Or(b.TaskID, "-")),
	}
	maps.Copy(values, b.Vars)
	// Each value is also a function, so that {{name}} works as well as {{.name}}.
	funcs := template.FuncMap{}
	for name, value := range values {
		if token.IsIdentifier(name) || token.IsKeyword(name) {
			funcs[name] = func() string { return value }
		}
	}
	source := text.Decode([]byte(b.Template))
	t, err := template.New("").Funcs(funcs).Parse(source)
	if err != nil {
		return "", rewordTemplateError(err, values)
	}
	if err := checkNames(t.Tree, t.Root, values); err != nil {
		return "", rewordTemplateError(err, values)
	}
	var out strings.Builder
	if err := t.Execute(&out, values); err != nil {
		return "", rewordTemplateError(err, values)
	}
	return strings.TrimSpace(text.Clean(out.String())), nil
}

// rewordTemplateError rewords the template package's errors, which begin "template: :LINE".
func rewordTemplateError(err error, values map[string]string) error {
	message := strings.Replace(err.Error(), "template: :", "line ", 1)
	if strings.HasSuffix(message, " not defined") {
		message = strings.NewReplacer("function ", "the name ", " not defined", " is not defined").Replace(message)
		names := slices.Sorted(maps.Keys(values))
		message += ": add it to vars, or use one of " + strings.Join(names, ", ")
	}
	return core.Invalidf("template: %s", message)
}

// allowedBuiltins are the built-in functions that a template may call. Some others, such as printf, can make text
// grow without bound.
var allowedBuiltins = []string{"and", "or", "not", "eq", "ne", "index"}

// checkNames finds unknown names, even in a branch that is seldom taken. It refuses built-in functions other than
// allowedBuiltins. It also refuses loops and calls of other templates, because they might never end. A template needs
// neither, since all its values are text.
func checkNames(tree *parse.Tree, node parse.Node, values map[string]string) error {
	name := ""
	switch n := node.(type) {
	case *parse.RangeNode, *parse.TemplateNode:
		return fmt.Errorf("line %s: range, template and block cannot be used here", lineOf(tree, node))
	case *parse.IdentifierNode:
		if _, known := values[n.Ident]; !known && !slices.Contains(allowedBuiltins, n.Ident) {
			return fmt.Errorf(
				"line %s: %s cannot be used here; the functions are %s",
				lineOf(tree, node),
				n.Ident,
				strings.Join(allowedBuiltins, ", "),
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
		// This is worded like the template package's own error, so that rewordTemplateError rewords both.
		return fmt.Errorf("line %s: the name %q not defined", lineOf(tree, node), name)
	}
	for _, child := range children(node) {
		if err := checkNames(tree, child, values); err != nil {
			return err
		}
	}
	return nil
}

// lineOf returns the number of the line on which a node starts.
func lineOf(tree *parse.Tree, node parse.Node) string {
	location, _ := tree.ErrorContext(node) // The location is "NAME:LINE:COLUMN".
	return strings.Split(location, ":")[1]
}

// children returns the nodes directly below a node of a template's parse tree.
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
