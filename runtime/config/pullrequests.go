package config

import (
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

// PullRequests is the configuration under `pr`. If Remote, Forge or URL is empty, it is worked out from the
// repository's git remotes.
type PullRequests struct {
	Auto   []core.FeedbackKind
	Remote string
	Forge  core.ForgeKind
	URL    string
}

// pullRequests is the key `pr` as it is written in a file.
type pullRequests struct {
	Auto   []feedbackKind `key:"auto" doc:"What muster deals with without asking, out of ci, comments and conflicts. Default: none."`
	Remote string         `key:"remote" doc:"The git remote to push to. Default: the one that the run's starting branch follows, else origin."`
	Forge  forgeKind      `key:"forge" doc:"github, gitea, forgejo or gitlab. Default: muster asks the remote's host."`
	URL    address        `key:"url" doc:"The forge's web address. Default: the remote's host."`
}

func (p pullRequests) resolve() PullRequests {
	resolved := PullRequests{Remote: p.Remote, Forge: core.ForgeKind(p.Forge), URL: string(p.URL)}
	for _, kind := range distinct(p.Auto) {
		resolved.Auto = append(resolved.Auto, core.FeedbackKind(kind))
	}
	return resolved
}

// needsTrust reports whether a repository's file would have muster push more without asking than the user's own file
// does, or would change where the code or the token is sent.
func (p pullRequests) needsTrust(user pullRequests) bool {
	addsAuto := slices.ContainsFunc(p.Auto, func(kind feedbackKind) bool { return !slices.Contains(user.Auto, kind) })
	return addsAuto || p.URL != "" || p.Forge != "" || p.Remote != ""
}

type feedbackKind core.FeedbackKind

func (k *feedbackKind) Read(n *form.Node) error {
	switch word := core.FeedbackKind(strings.ToLower(n.Text)); word {
	case core.CIFeedback, core.CommentFeedback, core.ConflictFeedback:
		*k = feedbackKind(word)
		return nil
	}
	return n.Want("ci, comments or conflicts")
}

func (*feedbackKind) Schema() *jsonschema.Schema {
	return &jsonschema.Schema{Enum: []any{core.CIFeedback, core.CommentFeedback, core.ConflictFeedback}}
}

type forgeKind core.ForgeKind

// forgejo is a fork of Gitea with the same API, so it is read as Gitea.
const forgejo = "forgejo"

func (k *forgeKind) Read(n *form.Node) error {
	switch word := core.ForgeKind(strings.ToLower(n.Text)); word {
	case core.GitHub, core.Gitea, core.GitLab:
		*k = forgeKind(word)
	case forgejo:
		*k = forgeKind(core.Gitea)
	default:
		return n.Want("github, gitea, forgejo or gitlab")
	}
	return nil
}

func (*forgeKind) Schema() *jsonschema.Schema {
	return &jsonschema.Schema{Enum: []any{core.GitHub, core.Gitea, forgejo, core.GitLab}}
}
