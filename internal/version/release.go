package version

// Release is what Lemnos knows about one minor release of Talos. Its versions
// are minors, except for DefaultKubernetes.
type Release struct {
	Talos Version
	// OldestHost and NewestHost bound the running Talos versions from which
	// this release's installer agrees to run.
	OldestHost, NewestHost Version
	// OldestKubernetes and NewestKubernetes bound what this release supports.
	OldestKubernetes, NewestKubernetes Version
	// DefaultKubernetes is what a new cluster gets unless it asks for another.
	DefaultKubernetes Version
	// Etcd is what control planes run unless their config pins an image.
	Etcd Version
}

var releases = []Release{
	// Talos, installer hosts, Kubernetes range, default Kubernetes, etcd.
	{v1(5), v1(2), v1(6), v1(26), v1(28), MustParse("1.28.3"), v3(5)},
	{v1(6), v1(3), v1(7), v1(24), v1(29), MustParse("1.29.3"), v3(5)},
	{v1(7), v1(4), v1(8), v1(25), v1(30), MustParse("1.30.3"), v3(5)},
	{v1(8), v1(5), v1(9), v1(26), v1(31), MustParse("1.31.2"), v3(5)},
	{v1(9), v1(8), v1(10), v1(27), v1(32), MustParse("1.32.3"), v3(5)},
	{v1(10), v1(8), v1(11), v1(28), v1(33), MustParse("1.33.4"), v3(5)},
	{v1(11), v1(9), v1(12), v1(29), v1(34), MustParse("1.34.3"), v3(6)},
	{v1(12), v1(10), v1(13), v1(30), v1(35), MustParse("1.34.3"), v3(6)},
	{v1(13), v1(11), v1(14), v1(31), v1(36), MustParse("1.34.3"), v3(6)},
	{v1(14), v1(12), v1(15), v1(32), v1(37), MustParse("1.34.3"), v3(7)},
}

func v1(minor int) Version { return Version{Major: 1, Minor: minor} }
func v3(minor int) Version { return Version{Major: 3, Minor: minor} }

// DefaultTalos returns the Talos version that a new cluster gets.
func DefaultTalos() Version { return MustParse("1.12.6") }

// NewestContract returns the newest config contract that Lemnos can generate.
// Newer Talos releases accept configs of this contract.
func NewestContract() Version { return v1(12) }

// KnownTalos returns the oldest and newest Talos minors in the table.
func KnownTalos() (oldest, newest Version) {
	return releases[0].Talos, releases[len(releases)-1].Talos
}

// TalosRelease returns the facts about v's minor, and false if it is unknown.
func TalosRelease(v Version) (Release, bool) {
	for _, r := range releases {
		if r.Talos == v.MinorOnly() {
			return r, true
		}
	}
	return Release{}, false
}

// Supports reports whether the release runs the given Kubernetes version.
func (r Release) Supports(kubernetes Version) bool {
	return within(kubernetes, r.OldestKubernetes, r.NewestKubernetes)
}

// InstallsOver reports whether the release's installer runs on a machine that
// has the given Talos version.
func (r Release) InstallsOver(host Version) bool {
	return within(host, r.OldestHost, r.NewestHost)
}

// SelectsPhysicalLinks reports whether a device selector can say "physical".
func (r Release) SelectsPhysicalLinks() bool { return r.Talos.Compare(v1(7)) >= 0 }

// SelectsPermanentAddress reports whether a device selector can name the MAC
// address that a link had before it joined a bond, and a link can name its bridge.
func (r Release) SelectsPermanentAddress() bool { return r.Talos.Compare(v1(9)) >= 0 }

// HasLinkDocuments reports whether links, resolvers and mirrors have documents of their own.
func (r Release) HasLinkDocuments() bool { return r.Talos.Compare(v1(12)) >= 0 }

// SkipsMirrorFallback reports whether a registry mirror can forbid turning to the registry itself.
func (r Release) SkipsMirrorFallback() bool { return r.Talos.Compare(v1(9)) >= 0 }

// HasNodeTaints reports whether a machine config can hold Node taints.
func (r Release) HasNodeTaints() bool { return r.Talos.Compare(v1(6)) >= 0 }

// HasNodeAnnotations reports whether a machine config can hold Node annotations.
func (r Release) HasNodeAnnotations() bool { return r.Talos.Compare(v1(8)) >= 0 }

func within(v, oldest, newest Version) bool {
	minor := v.MinorOnly()
	return minor.Compare(oldest) >= 0 && minor.Compare(newest) <= 0
}
