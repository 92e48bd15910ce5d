package core

// This file has the types that describe a forge, which is a service such as GitHub, and what people and CI write there.

// ForgeKind is the software that hosts a repository.
type ForgeKind string

// The kinds of forge. Forgejo counts as Gitea, whose API it has.
const (
	GitHub ForgeKind = "github"
	Gitea  ForgeKind = "gitea"
	GitLab ForgeKind = "gitlab"
)

// ForgeTokenVariables lists the environment variables from which muster may read a forge's token. No local agent or
// check inherits them.
func ForgeTokenVariables() []string {
	return []string{
		"FORGEJO_TOKEN", "GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITEA_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_TOKEN",
	}
}

// ForgeRepo names a repository on a forge. It holds no credentials.
type ForgeRepo struct {
	Kind  ForgeKind `json:"kind"`
	URL   string    `json:"url"` // URL is the forge's front page, such as https://github.com.
	Owner string    `json:"owner"`
	Name  string    `json:"name"`
}

// String returns the repository's web address.
func (r ForgeRepo) String() string { return r.URL + "/" + r.Owner + "/" + r.Name }

// PullState is how a pull request stands.
type PullState string

// The states of a pull request.
const (
	PullPending PullState = "pending" // It has been asked for, and is not open yet.
	PullOpen    PullState = "open"
	PullGreen   PullState = "green" // It is open, all of its CI jobs have passed, and it has no conflict.
	PullMerged  PullState = "merged"
	PullClosed  PullState = "closed" // It was closed without being merged.
)

// CommentID names a comment on a pull request or an issue. Forges number each kind of comment separately, so the id
// starts with the kind.
type CommentID string

// CommentKind says where a comment was written.
type CommentKind string

// The kinds of comment.
const (
	LineComment         CommentKind = "line"         // The comment is on a line or a file of the diff.
	ReviewComment       CommentKind = "review"       // It is the text of a whole review.
	ConversationComment CommentKind = "conversation" // It is in the conversation below the description.
)

// ForgeComment is a comment on a pull request or an issue. All of its text is untrusted.
type ForgeComment struct {
	ID     CommentID   `json:"id"`
	Kind   CommentKind `json:"kind"`
	Author string      `json:"author"`
	// CanWrite says that the author has write access to the repository.
	CanWrite bool   `json:"can_write"`
	Body     string `json:"body"`
	URL      string `json:"url,omitempty"`

	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"` // Line is 0 for a comment on the whole file.
	// Removed says that the comment is on a line that the change removes. Line is then its number in the old file.
	Removed bool   `json:"removed,omitempty"`
	Commit  Commit `json:"commit,omitempty"` // Line refers to the file as this commit has it.
	Hunk    string `json:"hunk,omitempty"`   // Hunk holds the lines of the diff that end at Line.
}

// CIJob is a CI job that has failed. All of its text is untrusted.
type CIJob struct {
	ID      string `json:"id"` // A job that is run again gets a new ID.
	Name    string `json:"name"`
	Summary string `json:"summary,omitempty"`
	URL     string `json:"url,omitempty"`
	Log     string `json:"log,omitempty"` // Log is the part of the job's log that shows the failure.
}

// FeedbackKind is a kind of thing that comes back from a pull request and asks for more work.
type FeedbackKind string

// The kinds of feedback, as `pr.auto` names them.
const (
	CIFeedback       FeedbackKind = "ci"
	CommentFeedback  FeedbackKind = "comments"
	ConflictFeedback FeedbackKind = "conflicts"
)
