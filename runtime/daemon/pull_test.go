package daemon

import (
	"testing"

	"github.com/muster/muster/runtime/api"
)

func TestAPullRequestGoesIntoTheRemoteBranchThatTheRunBeganOn(t *testing.T) {
	// The remote is a folder. Its forge is GitLab, which needs no token and no API.
	h := newHarness(t, "pr: {forge: gitlab, url: 'https://gitlab.test'}", writeAndReport)
	origin := h.out.Path + "/ada/shop.git"
	h.repo.Sh("git clone -q --bare . " + origin + " && git remote add origin " + origin)
	h.repo.Sh("git push -q origin HEAD:refs/heads/release")
	_, err := api.Start.Do(t.Context(), h.client, api.StartRequest{Goal: "Write a file", Base: "origin/release"})
	h.must(err)
	h.awaitDone()
	preview, err := api.PreviewPull.Do(t.Context(), h.client, api.OpenPullParams{})
	h.must(err)
	if preview.Target.Base != "release" {
		t.Errorf("got the base %q, want release", preview.Target.Base)
	}
}
