package backends_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/backendtest"
	"lemnos.dev/lemnos/internal/backend/kubevirt"
	"lemnos.dev/lemnos/internal/backend/vmkit"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

const namespace = "default"

var u1 = v1alpha1.MachineSource{KubeVirt: &v1alpha1.KubeVirtSource{InstanceType: "u1.medium"}}

// rights are all that the backend needs.
const rights = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: backend}, rules: [
  {apiGroups: [kubevirt.io], resources: [virtualmachines], verbs: [get, list, create, delete]},
  {apiGroups: [kubevirt.io], resources: [virtualmachineinstances], verbs: [get, list]},
  {apiGroups: [instancetype.kubevirt.io], resources: [virtualmachineclusterinstancetypes], verbs: [get]},
  {apiGroups: [""], resources: [secrets], verbs: [get, create, update, delete]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: backend},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: backend}, subjects: [{kind: User, name: backend}]}`

// mishap stands between the backend and the API server, which is real and has no faults.
type mishap func(*http.Request, http.RoundTripper) (*http.Response, error)

type cluster struct {
	site
	admin, manager client.Client
	next           http.RoundTripper
	mishap         atomic.Pointer[mishap]
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{site: start(t, cloud.KubeVirt)}
	config := must(clientcmd.BuildConfigFromFlags("", c.Kubeconfig))(t)
	config.QPS, config.ContentType, config.WarningHandler = -1, "application/json", rest.NoWarnings{}
	c.admin, c.next = must(client.New(config, client.Options{}))(t), must(rest.TransportFor(config))(t)
	c.manager = must(client.New(config, client.Options{HTTPClient: &http.Client{Transport: c}}))(t)
	for document := range strings.SplitSeq(rights, "---") {
		ok(t, c.admin.Create(t.Context(), object(t, document)))
	}
	eventually(t, func() error { return errOf(c.backend(t, owner).List(t.Context())) })
	return c
}

func (c *cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Impersonate-User", "backend")
	if m := c.mishap.Load(); m != nil {
		return (*m)(r, c.next)
	}
	return c.next.RoundTrip(r)
}

func (c *cluster) with(m mishap) func(*testing.T) func() {
	return func(*testing.T) func() {
		c.mishap.Store(&m)
		return func() { c.mishap.Store(nil) }
	}
}

func losing(method, resource string) mishap {
	return func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err == nil && r.Method == method && strings.Contains(r.URL.Path, "/"+resource) {
			return nil, errors.Join(errors.New("the reply is lost"), response.Body.Close())
		}
		return response, err
	}
}

func asNobody(r *http.Request, next http.RoundTripper) (*http.Response, error) {
	r.Header.Set("Impersonate-User", "nobody")
	return next.RoundTrip(r)
}

// quoting is a webhook that refuses a Secret, and shows it both as it was sent and decoded.
func quoting(r *http.Request, next http.RoundTripper) (*http.Response, error) {
	if r.Method != http.MethodPost {
		return next.RoundTrip(r)
	}
	var secret corev1.Secret
	body, err := io.ReadAll(r.Body)
	answer := httptest.NewRecorder()
	answer.Header().Set("Content-Type", "application/json")
	answer.WriteHeader(http.StatusBadRequest)
	err = errors.Join(err, json.Unmarshal(body, &secret))
	data, _ := json.Marshal(secret.Data)
	err = errors.Join(err, json.NewEncoder(answer).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: http.StatusBadRequest,
		Message: fmt.Sprintf("%s is %s", data, secret.Data["userdata"]),
	}))
	return answer.Result(), err
}

func (c *cluster) backend(_ *testing.T, owner backend.Owner) backend.Backend {
	return kubevirt.New(owner, *c.location.KubeVirt, c.manager, namespace)
}

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	parsed := &unstructured.Unstructured{}
	ok(t, yaml.Unmarshal([]byte(text), parsed))
	return parsed
}

// handMade has a volume for user data, as YAML.
func (c *cluster) handMade(t *testing.T, name, volume string) *unstructured.Unstructured {
	return object(t, fmt.Sprintf(`{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {namespace: default, name: %[1]s}, spec: {
  runStrategy: Always,
  dataVolumeTemplates: [{metadata: {name: %[1]s}, spec: {source: {http: {url: %[2]q}}, storage: {}}}],
  template: {spec: {domain: {memory: {guest: 1Gi}, devices: {}}, volumes: [{name: system, dataVolume: {name: %[1]s}}, {name: config, %[3]s}]}}}}`,
		name, c.image().URL, volume))
}

func (c *cluster) read(t *testing.T, name string) *unstructured.Unstructured {
	t.Helper()
	vm := object(t, "{apiVersion: kubevirt.io/v1, kind: VirtualMachine}")
	ok(t, c.admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, vm))
	return vm
}

func (c *cluster) awaitEmpty(t *testing.T) {
	t.Helper()
	eventually(t, func() error {
		if vms, left := c.VMs(t), c.Leftovers(t); len(vms)+len(left) > 0 {
			return fmt.Errorf("there are still %+v and %+v", vms, left)
		}
		return nil
	})
}

// One cluster serves every part, one after the other.
func TestKubeVirt(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	for _, part := range []struct {
		name string
		test func(*testing.T)
	}{
		{"conforms", c.conforms},
		{"every setting", c.everySetting},
		{"a crash around the Secret", c.crashAroundTheSecret},
		{"a lost instance", c.lostInstance},
		{"a ResourceQuota", c.resourceQuota},
		{"the stand-in is strict", c.isStrict},
	} {
		t.Run(part.name, func(t *testing.T) {
			part.test(t)
			c.awaitEmpty(t)
		})
	}
}

func (c *cluster) conforms(t *testing.T) {
	rig := c.rig(u1, func(t *testing.T, name string) func() bool {
		ok(t, c.admin.Create(t.Context(), c.handMade(t, name, `cloudInitConfigDrive: {userData: "#cloud-config"}`)))
		return func() bool { return len(c.read(t, name).GetLabels()) == 0 }
	})
	rig.New, rig.Capacity = c.backend, v1alpha1.Capacity{CPUs: 1, MemoryMiB: 4096, DiskGiB: 20}
	rig.Faults[backendtest.LoseCreateReply] = c.with(losing(http.MethodPost, "virtualmachines"))
	rig.Faults[backendtest.LoseDeleteReply] = c.with(losing(http.MethodDelete, "virtualmachines"))
	rig.Faults[backendtest.BadCredentials], rig.Faults[backendtest.Echo] = c.with(asNobody), c.with(quoting)
	refusal := func(name string, want error, spoil func(*v1alpha1.KubeVirtSource)) {
		rig.Refusals = append(rig.Refusals, backendtest.Refusal{Name: name, Want: want, Spoil: func(s *backend.Spec) { spoil(s.Source.KubeVirt) }})
	}
	refusal("an unknown instance type", backend.ErrInvalid, func(s *v1alpha1.KubeVirtSource) { s.InstanceType = "u1.vast" })
	refusal("block sizes that KubeVirt refuses", backend.ErrInvalid, func(s *v1alpha1.KubeVirtSource) { s.BlockSize = &v1alpha1.BlockSize{Logical: 4096, Physical: 512} })
	refusal("a toleration that is not listed", backend.ErrInvalid, func(s *v1alpha1.KubeVirtSource) { s.Scheduling = &v1alpha1.Scheduling{Tolerations: []string{"gpu"}} })
	refusal("a nodeSelector that no Node meets", backend.ErrNoCapacity, func(s *v1alpha1.KubeVirtSource) {
		s.Scheduling = &v1alpha1.Scheduling{NodeSelector: map[string]string{"rack": "z"}}
	})
	backendtest.Run(t, rig)
}

func (c *cluster) everySetting(t *testing.T) {
	b := kubevirt.New(owner, v1alpha1.KubeVirtLocation{
		StorageClass: "fast", Network: "net/vms", NodeSelector: map[string]string{corev1.LabelOSStable: "linux"}, Tolerable: []string{"gpu", "vms"},
	}, c.manager, namespace)
	spec := c.spec("w-0", v1alpha1.MachineSource{KubeVirt: &v1alpha1.KubeVirtSource{
		CPUs: 3, Memory: "6Gi", DiskSize: "1Ti", BlockSize: &v1alpha1.BlockSize{Logical: 512, Physical: 4096},
		Scheduling: &v1alpha1.Scheduling{
			NodeSelector: map[string]string{corev1.LabelOSStable: "other", corev1.LabelHostname: "management-1"}, Tolerations: []string{"vms"}, SpreadBy: []string{"rack"},
		},
	}})
	spec.Image.Arch, spec.UserData = "arm64", []byte("#cloud-config")
	if got := must(b.Capacity(t.Context(), spec.Source))(t); got != (v1alpha1.Capacity{CPUs: 3, MemoryMiB: 6144, DiskGiB: 1024}) {
		t.Errorf("the capacity is %+v", got)
	}
	must(b.Create(t.Context(), spec))(t)
	if up := awaitMachine(t, b, isUp); up.ProviderID != "kubevirt://w-0" {
		t.Errorf("the providerID is %s", up.ProviderID)
	}
	want := object(t, fmt.Sprintf(`
apiVersion: kubevirt.io/v1
kind: VirtualMachine
spec:
  runStrategy: Always
  dataVolumeTemplates:
  - metadata: {name: w-0-01234567, labels: {lemnos.dev/owner: %[1]q}}
    spec: {source: {http: {url: %[2]q}}, storage: {storageClassName: fast, resources: {requests: {storage: 1Ti}}}}
  template:
    metadata: {labels: &pool {lemnos.dev/owner: %[1]q, lemnos.dev/pool: general}}
    spec:
      architecture: arm64
      domain:
        cpu: {cores: 3}
        memory: {guest: 6Gi}
        firmware: {bootloader: {efi: {secureBoot: false}}}
        devices:
          disks: [{name: system, disk: {bus: virtio}, blockSize: {custom: {logical: 512, physical: 4096}}}, {name: config, disk: {bus: virtio}}]
          interfaces: [{name: default, bridge: {}}]
      networks: [{name: default, multus: {networkName: net/vms}}]
      volumes: [{name: system, dataVolume: {name: w-0-01234567}}, {name: config, cloudInitConfigDrive: {secretRef: {name: w-0-01234567}}}]
      nodeSelector: {kubernetes.io/os: linux, kubernetes.io/hostname: management-1}
      tolerations: [{key: vms, operator: Exists}]
      topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *pool}}]
`, owner.ID, spec.Image.URL))
	if diff := cmp.Diff(want.Object["spec"], c.read(t, "w-0").Object["spec"]); diff != "" {
		t.Error(diff)
	}
	ok(t, b.Delete(t.Context(), "w-0"))
}

func (c *cluster) crashAroundTheSecret(t *testing.T) {
	b, spec := c.backend(t, owner), c.spec("w-0", u1)
	strand := func() {
		spec.UserData = []byte("#cloud-config\n# first")
		heal := c.with(losing(http.MethodPost, "secrets"))(t)
		wantError(t, errOf(b.Create(t.Context(), spec)), nil, "lost")
		heal()
		if left := c.Leftovers(t); len(left) != 1 || left[0].Kind != "Secret" {
			t.Fatalf("there are %+v", left)
		}
	}
	strand()
	ok(t, b.Delete(t.Context(), "w-0"))
	c.awaitEmpty(t)

	strand()
	spec.UserData = []byte("#cloud-config\n# second")
	must(b.Create(t.Context(), spec))(t)
	var secret corev1.Secret
	ok(t, c.admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: vmkit.PartName(owner, "w-0")}, &secret))
	if string(secret.Data["userdata"]) != string(spec.UserData) || secret.Labels[v1alpha1.ManagedByLabel] != v1alpha1.ManagedBy {
		t.Errorf("the Secret has %q and the labels %v", secret.Data, secret.Labels)
	}
	// The Secret goes with the VM, whoever deletes that.
	c.Fault(t, awaitMachine(t, b, isUp).Address.String(), "delete-vm")
}

func (c *cluster) lostInstance(t *testing.T) {
	b := c.backend(t, owner)
	must(b.Create(t.Context(), c.spec("w-0", u1)))(t)
	first := awaitMachine(t, b, isUp)
	c.Fault(t, first.Address.String(), "power-off")
	second := awaitMachine(t, b, func(m backend.Machine) bool { return isUp(m) && m.Address != first.Address })
	if vm := c.vm(t, "w-0"); vm.Address != second.Address.String() {
		t.Errorf("%+v is really at %s", second, vm.Address)
	}
	ok(t, b.Delete(t.Context(), "w-0"))
}

func (c *cluster) resourceQuota(t *testing.T) {
	quota := object(t, `{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: default, name: vms}, spec: {hard: {count/virtualmachines.kubevirt.io: "0"}}}`)
	ok(t, c.admin.Create(t.Context(), quota))
	t.Cleanup(func() { ok(t, c.admin.Delete(context.WithoutCancel(t.Context()), quota)) })
	eventually(t, func() error {
		if err := c.admin.Create(t.Context(), c.handMade(t, "w", `cloudInitNoCloud: {userData: x}`), client.DryRunAll); !strings.Contains(fmt.Sprint(err), "exceeded") {
			return fmt.Errorf("the quota is not in force: %w", err)
		}
		return nil
	})
	spec := c.spec("w-0", u1)
	spec.UserData = []byte("#cloud-config")
	wantError(t, errOf(c.backend(t, owner).Create(t.Context(), spec)), backend.ErrQuota)
}

// The backend never does any of this, which is why the stand-in is held to it here.
func (c *cluster) isStrict(t *testing.T) {
	wantError(t, c.admin.Create(t.Context(), c.handMade(t, "large", "cloudInitConfigDrive: {userData: "+strings.Repeat("x", 2049)+"}")), nil, "2048")

	secret := object(t, `{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: capi}, stringData: {value: x}}`)
	unpaired, wrongKey := c.handMade(t, "unpaired", "cloudInitNoCloud: {userData: x}"), c.handMade(t, "wrong-key", "cloudInitConfigDrive: {secretRef: {name: capi}}")
	ok(t, c.admin.Create(t.Context(), secret))
	eventually(t, func() error { // until the quota of the part before is out of force
		return errors.Join(client.IgnoreAlreadyExists(c.admin.Create(t.Context(), unpaired.DeepCopy())), client.IgnoreAlreadyExists(c.admin.Create(t.Context(), wrongKey.DeepCopy())))
	})
	eventually(t, func() error {
		if status := fmt.Sprint(c.read(t, "wrong-key").Object["status"]); !strings.Contains(status, "no cloud-init data-source") {
			return errors.New(status)
		}
		return c.is(t, "unpaired", cloud.Running)
	})
	if data := c.vm(t, "unpaired").UserData; len(data) > 0 {
		t.Errorf("an openstack image has read %q from a NoCloud volume", data)
	}
	ok(t, errors.Join(c.admin.Delete(t.Context(), unpaired), c.admin.Delete(t.Context(), wrongKey), c.admin.Delete(t.Context(), secret)))
}

func TestAClusterWithoutKubeVirt(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	b := kubevirt.New(owner, v1alpha1.KubeVirtLocation{}, must(client.New(&rest.Config{Host: server.URL}, client.Options{Mapper: meta.NewDefaultRESTMapper(nil)}))(t), namespace)
	for _, err := range []error{
		errOf(b.List(t.Context())), errOf(b.Get(t.Context(), "w-0")), errOf(b.Capacity(t.Context(), u1)),
		errOf(b.Create(t.Context(), backend.Spec{Name: "w-0", Source: u1})),
	} {
		wantError(t, err, backend.ErrInvalid, "has no KubeVirt")
	}
}
