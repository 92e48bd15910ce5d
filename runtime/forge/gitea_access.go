package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// giteaLevelCanWrite reports whether one of Gitea's levels of access includes writing.
func giteaLevelCanWrite(level string) bool {
	return level == "write" || level == "admin" || level == "owner"
}

// CanWrite reports whether a user has write access. It returns false if Gitea does not show that they have.
//
// Asking for the user's permission is not enough. Only an administrator of the repository may ask about others, and the
// answer leaves out access that a team gives to the code alone. The list of possible assignees has everyone who can
// write, but it also has the members of teams that can only read.
func (g *gitea) CanWrite(ctx context.Context, login string) (bool, error) {
	type collaborator struct {
		Permission string `json:"permission"`
	}
	permissionPath := g.repoPath + "/collaborators/" + url.PathEscape(login) + "/permission"
	access, err := giteaGet[collaborator](ctx, g.client, permissionPath)
	if giteaLevelCanWrite(access.Permission) {
		return true, nil
	}
	if err != nil && !isDeniedOrMissing(err) {
		return false, err
	}
	assignees, err := giteaGet[[]giteaUser](ctx, g.client, g.repoPath+"/assignees")
	if !slices.ContainsFunc(assignees, func(u giteaUser) bool { return strings.EqualFold(u.Login, login) }) {
		return false, err
	}
	return g.assigneeCanWrite(ctx, login)
}

func isDeniedOrMissing(err error) bool {
	return giteaStatus(err) == http.StatusForbidden || giteaStatus(err) == http.StatusNotFound
}

type giteaTeam struct {
	ID         int64             `json:"id"`
	Permission string            `json:"permission"`
	Units      map[string]string `json:"units_map"` // Units holds the level of access to each part, such as the code.
}

func (t giteaTeam) onlyReads() bool {
	return !giteaLevelCanWrite(t.Units["repo.code"]) && t.Permission != "admin" && t.Permission != "owner"
}

// assigneeCanWrite reports whether a possible assignee has write access. Someone can also be an assignee through a team
// that cannot write.
func (g *gitea) assigneeCanWrite(ctx context.Context, login string) (bool, error) {
	teams, err := giteaGet[[]giteaTeam](ctx, g.client, g.repoPath+"/teams")
	switch {
	case giteaStatus(err) == http.StatusMethodNotAllowed: // The repository belongs to a user, and has no teams.
		return true, nil
	case isDeniedOrMissing(err):
		return false, nil
	case err != nil:
		return false, err
	case !slices.ContainsFunc(teams, giteaTeam.onlyReads): // Every team can write, so every assignee can.
		return true, nil
	}
	writingTeams := slices.DeleteFunc(teams, giteaTeam.onlyReads)
	for _, team := range writingTeams {
		path := fmt.Sprintf("/teams/%d/members/%s", team.ID, url.PathEscape(login))
		_, err := giteaGet[giteaUser](ctx, g.client, path)
		if err == nil {
			return true, nil
		}
		if !isDeniedOrMissing(err) {
			return false, err
		}
	}
	// The token's account may be unable to look into the organisation's other teams, but it can ask who is an owner.
	type membership struct {
		IsOwner bool `json:"is_owner"`
	}
	membershipPath := "/users/" + url.PathEscape(login) + "/orgs/" + url.PathEscape(g.owner) + "/permissions"
	organisation, err := giteaGet[membership](ctx, g.client, membershipPath)
	if isDeniedOrMissing(err) {
		return false, nil
	}
	return organisation.IsOwner, err
}
