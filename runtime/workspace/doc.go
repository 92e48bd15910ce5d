// Package workspace runs git for the other packages, and keeps the workspaces' files.
//
// A [Repo] is the user's repository. Only [Applier.Apply] changes its checkout. Everything else adds objects, or
// changes the refs under refs/muster and the run's branch. A worker's copy of the repository is a Repo too. Each larger
// job has a type of its own, which the Repo's method of the same name returns: [Applier], [Branches], [Pins], [Merger],
// [Bundles] and [Patches].
//
// A [Pool] hands out [Slot]s, which are private checkouts that read the repository's objects. An agent may do anything
// to its slot's .git folder, so outside a sandbox muster never runs git through that folder. Instead, muster runs
// git with --git-dir set to the user's git directory, and with a separate index file.
//
// A slot is made ready in four steps: [Slot.Sync] writes the tracked files, [Slot.Copy] brings the user's untracked
// ones, and the install and setup commands each run between [Steps.Begin] and [Steps.Finish]. An [Install] is the
// stored result of the install command, which other slots use through [Installs] without running it.
package workspace
