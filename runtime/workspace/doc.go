// Package workspace runs every git command that muster needs.
//
// A [Repo] is the user's repository. Only [Repo.Apply] changes its checkout; all else adds objects,
// refs under refs/muster and the run's branch. A [Pool] lends out [Slot]s: private checkouts that
// borrow the repository's objects. An agent may do anything to its slot's .git, so git is never
// run through it: muster always names the user's git dir and an index of its own.
package workspace
