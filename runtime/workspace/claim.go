package workspace

// Claim gives owner a particular slot, so that [Pool.Acquire] later returns it. That is the slot of the kind [ForAgent]
// whose checkout is dir. Claim does nothing if owner has a slot already, or if there is no such slot. If another owner
// has the slot, Claim returns that owner as holder. In every other case holder is empty.
func (p *Pool) Claim(dir, owner string) (holder string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var wanted *slotFolder
	for _, folder := range p.folders {
		if folder.record.Owner == owner {
			return "", nil
		}
		if folder.record.Kind == ForAgent && folder.file(workFolder) == dir {
			wanted = folder
		}
	}
	switch {
	case wanted == nil:
		return "", nil
	case wanted.record.Owner != "":
		return wanted.record.Owner, nil
	}
	_, err = p.assign(wanted, owner)
	return "", err
}
