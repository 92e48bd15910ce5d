package config

// machine is the key `machine`. A limit that is not set is zero.
type machine struct {
	Agents int `key:"agents" min:"1" doc:"Agents that may run at once. Default: one for each GiB of memory, at most four for each core, and at least 4."`
	Checks int `key:"checks" min:"1" doc:"Checks that may run at once. Default: one for every two cores, at most one for every 2 GiB of memory, and at least 2."`
}

// mayRaise reports whether these limits could be higher than the user's own. A limit that the user has not set
// depends on the machine, so any value could be higher.
func (m machine) mayRaise(user machine) bool {
	return m.Agents > user.Agents || m.Checks > user.Checks
}
