package daemon

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/workspace"
)

// Agents are shown the repository's latest commit messages as examples of its style. These constants bound them.
const (
	exampleMessages = 8   // This many messages are shown.
	exampleBodies   = 2   // This many keep their body. The others are cut to their subject.
	exampleBytes    = 300 // Each message is cut to this length.
)

// describeCheckout gathers what a new run needs to know of the user's checkout.
func describeCheckout(ctx context.Context, repo *workspace.Repo, start core.RunStarted) (core.Checkout, error) {
	repo, err := repo.As(ctx, nil) // This reads git's configuration afresh.
	if err != nil {
		return core.Checkout{}, err
	}
	checkout := core.Checkout{Sparse: repo.Sparse(), Partial: repo.Partial()}
	if filepath.IsLocal(start.Checkout.Folder) { // The client names the folder, and it must lie inside the checkout.
		checkout.Folder = start.Checkout.Folder
	}
	if !start.Settings.NoHooks {
		checkout.Hooks, err = repo.Hooks(ctx, core.PreCommitHook, core.CommitMsgHook)
		if err != nil {
			return checkout, err
		}
	}
	latest := start.Base.Commit
	if start.Base.Dirty {
		latest += "^" // The base is muster's own commit of the uncommitted work, so the examples start at its parent.
	}
	messages, err := repo.RecentMessages(ctx, latest, exampleMessages)
	for i, message := range messages {
		if i >= exampleBodies {
			message, _, _ = strings.Cut(message, "\n")
		}
		message, _, _ = strings.Cut(message, "\n\nMuster-") // Agents must not copy muster's trailers.
		example := text.Head(text.Clean(message), exampleBytes)
		checkout.Messages = append(checkout.Messages, example)
	}
	return checkout, err
}
