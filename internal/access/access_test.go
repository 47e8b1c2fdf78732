package access

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestWhatAProfileIsTold(t *testing.T) {
	const (
		all  = `{rules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"]}]`
		rbac = `{rules: [{verbs: ["*"], apiGroups: [rbac.authorization.k8s.io], resources: [roles]}]`
		own  = `{rules: [{verbs: [get, patch], apiGroups: ["*"], resources: [rbacpolicies]}]`
		act  = `{rules: [{verbs: [impersonate], apiGroups: [""], resources: [serviceaccounts]}]`
		read = `{permissionSets: [read]`
	)
	sets := Sets{"read": parse[accessv1.Grant](t, `{rules: [{verbs: [get, list], apiGroups: [apps], resources: [deployments, deployments/scale]}]}`).Rules}
	many := "[" + strings.Repeat("a,", 300) + "]"
	for name, c := range map[string]struct{ ceiling, grant, want string }{
		"the same set":          {read + "}", read + ", namespaces: [shop]}", ""},
		"another namespace":     {read + ", namespaces: [shop]}", read + ", namespaces: [shop, bank]}", "get, list deployments.apps, deployments.apps/scale in bank"},
		"only what is beyond":   {read + "}", `{rules: [{verbs: [get, delete], apiGroups: [apps], resources: [deployments], resourceNames: [web]}]}`, "delete deployments.apps named web in the whole cluster"},
		"somebody else's":       {read + ", principals: [{kind: Group, name: dev}]}", read + "}", "get, list deployments.apps, deployments.apps/scale in the whole cluster"},
		"a missing ceiling":     {"{permissionSets: [gone]}", read + "}", "get, list deployments.apps, deployments.apps/scale in the whole cluster"},
		"escalating":            {rbac + "}", rbac + ", namespaces: [shop]}", "bind, escalate roles.rbac.authorization.k8s.io in shop, which would lead past the ceiling"},
		"editing the ceiling":   {own + "}", own + "}", "patch rbacpolicies.access.lemnos.dev in the whole cluster, which would lead past the ceiling"},
		"acting as anybody":     {act + "}", act + "}", "impersonate serviceaccounts in the whole cluster, which would lead past the ceiling"},
		"acting in a namespace": {act + "}", act + ", namespaces: [shop]}", ""},
		"no limit to leave":     {all + "}", all + "}", ""},
		"a namespace's admin":   {all + ", namespaces: [shop]}", all + ", namespaces: [shop]}", ""},
		"a missing set":         {all + "}", "{permissionSets: [gone]}", "there is no PermissionSet gone"},
		"a path in a namespace": {all + "}", "{rules: [{verbs: [get], nonResourceURLs: [/metrics]}], namespaces: [shop]}", "rule 1 of a grant has nonResourceURLs, which hold in no namespace; give it a grant without namespaces"},
		"a long word":           {all + "}", "{rules: [{verbs: [get], nonResourceURLs: [" + strings.Repeat("a", 300) + "]}]}", "a word of its rules has 300 bytes, and the limit is 253"},
		"too large":             {all + "}", fmt.Sprintf("{rules: [{verbs: %s, apiGroups: %[1]s, resources: %[1]s}]}", many), "it has 27000000 combinations of verb, resource, name and namespace, and the limit is 50000"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := parse[accessv1.RBACPolicy](t, "{spec: {ceiling: ["+c.ceiling+"]}}")
			rights, err := Resolve(new(parse[accessv1.RBACProfile](t, "{spec: {principal: {kind: User, name: dev}, grants: ["+c.grant+"]}}")), sets)
			var got []string
			if err != nil {
				got = append(got, err.Error())
			} else if refusals := CeilingOf(types.NamespacedName{Name: "prod"}, []accessv1.RBACPolicy{policy}, sets).Judge(rights); refusals != nil {
				got = refusals[0].Lines()
			}
			if got := strings.Join(got, "; "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestWhichPoliciesHold(t *testing.T) {
	policies := parse[[]accessv1.RBACPolicy](t, `
- {metadata: {name: fleet}, spec: {exempt: [{kind: User, name: a}]}}
- {metadata: {name: team}, spec: {mode: strict, clusters: [{namespace: team}], exempt: [{kind: User, name: b}, {kind: User, name: c}]}}
- {metadata: {name: prod}, spec: {mode: strict, snapshotTTL: 1h, clusters: [{namespace: team, name: prod}], exempt: [{kind: User, name: c}, {kind: User, name: d}]}}`)
	for cluster, want := range map[types.NamespacedName]string{
		{Namespace: "other", Name: "prod"}:                     "[fleet] 24h0m0s false [User a]",
		{Namespace: "team", Name: "test"}:                      "[fleet team] 24h0m0s true [User b User c]",
		{Namespace: "team", Name: "prod"}:                      "[fleet prod team] 1h0m0s true [User c]",
		{Namespace: "team", Name: accessv1.ManagementSnapshot}: "[(built in)] 24h0m0s false []",
	} {
		c := CeilingOf(cluster, policies, nil)
		strict, exempt := c.Enforcement()
		if got := fmt.Sprintf("%v %v %t %v", c.Names(), c.TTL(), strict, exempt); got != want {
			t.Errorf("%s has %s, want %s", cluster, got, want)
		}
	}
}

func TestWritesAreJudgedByWhoAsks(t *testing.T) {
	s := parse[Snapshot](t, `{mode: strict, owners: [kubernetes-admin], exempt: [{kind: Group, name: rescue}]}`)
	const (
		plain  = `{metadata: {name: r}, rules: [{verbs: [get]}]}`
		forged = `{metadata: {name: r, annotations: {access.lemnos.dev/owner: lemnos}, labels: {app.kubernetes.io/managed-by: lemnos}}}`
		dev    = `{name: dev}`
	)
	for name, c := range map[string]struct {
		user, before, after string
		want                Verdict
	}{
		"Lemnos":                  {`{name: lemnos, groups: ["system:masters"]}`, "null", plain, Routine},
		"somebody of that name":   {`{name: lemnos}`, "null", plain, Denied},
		"Lemnos, by a kubeconfig": {`{name: kubernetes-admin}`, "null", plain, Routine},
		"Talos":                   {`{name: "talos:admin", groups: ["system:masters"]}`, "null", plain, Routine},
		"an admin":                {`{name: admin, groups: ["system:masters"]}`, "null", plain, Denied},
		"a pod in kube-system":    {`{name: "system:serviceaccount:kube-system:default"}`, "null", plain, Denied},
		"an exempt group":         {`{name: dev, groups: [rescue]}`, "null", plain, Allowed},
		"a forged mark":           {dev, "null", forged, Denied},
		"marking what exists":     {dev, `{metadata: {name: r}}`, forged, Denied},
		"the same again":          {dev, plain, `{metadata: {name: r, annotations: {note: b}}, rules: [{verbs: [get]}]}`, Routine},
		"a label to aggregate by": {dev, plain, `{metadata: {name: r, labels: {a: b}}, rules: [{verbs: [get]}]}`, Denied},
		"deleting another's":      {dev, plain, "null", Allowed},
		"deleting Lemnos's":       {dev, forged, "null", Denied},
	} {
		w := Write{parse[User](t, c.user), parse[*Object](t, c.before), parse[*Object](t, c.after)}
		if got, why := s.Admit(w); got != c.want {
			t.Errorf("%s: got %q (%s), want %q", name, got, why, c.want)
		}
		if got, _ := new(Snapshot).Admit(w); got == Denied {
			t.Errorf("%s is denied without a snapshot", name)
		}
	}
}

func TestWhatAPackShips(t *testing.T) {
	const pods, secrets = `rules: [{verbs: [get], apiGroups: [""], resources: [pods]}]`, `rules: [{verbs: [get], apiGroups: [""], resources: [secrets]}]`
	live := parse[[]Object](t, `
- {kind: ClusterRole, metadata: {name: reader, labels: {part: a}}, `+secrets+`}
- {kind: ClusterRole, metadata: {name: basic}}
- {kind: ClusterRole, metadata: {name: sum}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: none}}]}}
- {kind: ClusterRoleBinding, metadata: {name: basic}, roleRef: {kind: ClusterRole, name: basic}, subjects: [{kind: Group, name: all}]}`)
	binding := func(role string) string {
		return `{kind: RoleBinding, metadata: {namespace: shop, name: b}, roleRef: {kind: ClusterRole, name: ` + role + `}, subjects: [{kind: ServiceAccount, name: web}]}`
	}
	profiles := parse[[]Rights](t, `[{principal: {kind: ServiceAccount, namespace: shop, name: web}, grants: [{`+pods+`}]}]`)
	for name, c := range map[string]struct{ pack, want string }{
		"covered":                 {binding("own") + `, {kind: ClusterRole, metadata: {name: own}, ` + pods + `}`, "[] []"},
		"a role of the cluster":   {binding("reader"), "[ServiceAccount shop/web get secrets in shop] []"},
		"by aggregation":          {binding("own") + `, {kind: ClusterRole, metadata: {name: own}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: a}}]}}`, "[ServiceAccount shop/web get secrets in shop] []"},
		"a role that others have": {`{kind: ClusterRole, metadata: {name: basic}, ` + pods + `}`, "[Group all get pods in the whole cluster] []"},
		"a stub of that role":     {binding("reader") + `, {kind: ClusterRole, metadata: {name: reader}}`, "[ServiceAccount shop/web get secrets in shop] []"},
		"no longer aggregated":    {binding("sum") + `, {kind: ClusterRole, metadata: {name: sum}, ` + secrets + `}`, "[ServiceAccount shop/web get secrets in shop] []"},
		"by a label that stays": {
			binding("own") + `, {kind: ClusterRole, metadata: {name: reader}}, {kind: ClusterRole, metadata: {name: own}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: a}}]}}`,
			"[ServiceAccount shop/web get secrets in shop] []",
		},
		"a role to come": {binding("later"), "[] [ClusterRole later]"},
	} {
		held, unknown := Shipped(parse[[]Object](t, "["+c.pack+"]"), live)
		left, err := Uncovered(held, profiles)
		var lines []string
		for _, r := range left {
			lines = append(append(lines, r.Principal.String()), Describe(r.Grants...)...)
		}
		if got := fmt.Sprint(lines, unknown); got != c.want || err != nil {
			t.Errorf("%s: got %s and %v, want %s", name, got, err, c.want)
		}
	}
}

func TestAPackIsJudgedAsItWillBeApplied(t *testing.T) {
	const group = "apiVersion: rbac.authorization.k8s.io/v1"
	pack, err := ObjectsIn(parse[[]*unstructured.Unstructured](t, `
- {`+group+`, kind: ClusterRole, metadata: {name: part}, rules: [{verbs: [get], apiGroups: [""], resources: [secrets]}]}
- {`+group+`, kind: ClusterRole, metadata: {name: sum}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {member: "true"}}]}}
- {`+group+`, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: sum}, subjects: [{kind: User, name: dev}]}`), "shop", map[string]string{"member": "true"})
	held, _ := Shipped(pack, nil)
	if err != nil || len(held) != 1 || fmt.Sprint(Describe(held[0].Grants...)) != "[get secrets in shop]" {
		t.Errorf("got %+v and %v", held, err)
	}
}

func TestPayloadsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 2, "profiles": 1}`:                "it has format 2, and this release reads up to 1",
		`{"profiles": []}`:                            "it is not a snapshot of permissions",
		`{"format": 1}` + strings.Repeat(" ", 10<<20): "it unpacks to more than 4096 KiB",
	} {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		if _, err := ParseSnapshot(packed.Bytes()); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheLargestProfileGivesWay(t *testing.T) {
	profile := func(name string, rules int) Rights {
		r := Rights{Name: name, Grants: make([]Grant, 1)}
		for i := range rules {
			r.Grants[0].Rules = append(r.Grants[0].Rules, rbacv1.PolicyRule{ResourceNames: []string{Digest(name + fmt.Sprint(i))}})
		}
		return r
	}
	s := Snapshot{Profiles: []Rights{profile("a", 30_000), profile("b", 20_000), profile("c", 1)}}
	if _, err := s.Payload(); err == nil {
		t.Fatal("they all fit")
	}
	omitted := s.Fit()
	if _, err := s.Payload(); err != nil || fmt.Sprint(omitted, len(s.Profiles), s.Profiles[0].Name) != "[a] 2b" {
		t.Errorf("it leaves out %v, and keeps %d: %v", omitted, len(s.Profiles), err)
	}
}
