package supervisor

// macOS has no subreaper, and no confinement that muster uses.
const adoptsOrphans = false

func prepare(Order) Report { return Report{} }

func restrictThread(Order) Report { return Report{} }
