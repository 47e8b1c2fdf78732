package sandbox_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

type managementRig struct {
	*rig
	api kubernetes.Interface
}

func TestManagementCluster(t *testing.T) {
	t.Parallel()
	r := managementRig{rig: newRig(t, sandboxtest.Options{Hosts: 1, Light: true, Management: true, Lemnosd: buildStandIn(t)})}
	r.api = connect(t, r.Kubeconfig)

	t.Run("a container has what its spec gives it, and no more", r.checkContainer)
	t.Run("a claim's data outlives its pod", r.checkClaim)
	t.Run("a killed or unhealthy container restarts", r.checkRestarts)
	t.Run("restart policies", r.checkPolicies)
	t.Run("a pod that cannot start says why", r.checkObstacles)
	t.Run("eviction sends SIGTERM and then SIGKILL", r.checkEviction)
	t.Run("controllers run", r.checkControllers)
	t.Run("admission refuses", r.checkAdmission)
	t.Run("a webhook is reached through its Service", r.checkWebhookService)
	t.Run("a stopped cluster leaves no process, and the referee saw nothing", func(t *testing.T) {
		pid := r.PodPID(t, "default", "full")
		wantEqual(t, isAlive(pid), true)
		r.Management.Stop()
		wantEqual(t, isAlive(pid), false)
		wantEqual(t, len(r.Report(t).Calls)+len(r.Report(t).Violations), 0)
	})
}

func TestAManagementClusterAlone(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "not-built")
	m := sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{Lemnosd: program})
	spec, _ := servingSpec(t, "restartPolicy: Never")
	p := createPod(t, connect(t, m.Kubeconfig), "first", spec)
	wantText(t, p.await(t, "Pending ImagePullBackOff").Status.ContainerStatuses[0].State.Waiting.Message, program, "no such file")

	ok(t, os.Symlink(buildStandIn(t), program))
	p.await(t, "Running ready")
	pid := m.PodPID(t, "default", p.name)
	m.KillPod(t, "default", p.name)
	wantEqual(t, isAlive(pid), false)
	p.await(t, "Failed exit=137")
}

func connect(t *testing.T, kubeconfig string) kubernetes.Interface {
	t.Helper()
	config := must(clientcmd.BuildConfigFromFlags("", kubeconfig))(t)
	config.QPS = -1
	return must(kubernetes.NewForConfig(config))(t)
}

func (r managementRig) checkContainer(t *testing.T) {
	secrets := r.api.CoreV1().Secrets("default")
	must(secrets.Create(bounded(t), parse[corev1.Secret](t, "{metadata: {name: keys}, stringData: {key: one, old: here}}"), metav1.CreateOptions{}))(t)
	settings := parse[corev1.ConfigMap](t, "{metadata: {name: settings}, data: {level: debug}}")
	must(r.api.CoreV1().ConfigMaps("default").Create(bounded(t), settings, metav1.CreateOptions{}))(t)
	spec, c := servingSpec(t, `
securityContext: {runAsUser: 1234}
volumes:
  - {name: keys, secret: {secretName: keys}}
  - {name: settings, configMap: {name: settings, items: [{key: level, path: log/level}]}}
  - {name: scratch, emptyDir: {}}`)
	more := parse[corev1.Container](t, `
name: more
args: ["$(KEY)-$$(KEY)-$(UNSET)"]
env:
  - {name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: key}}}
  - {name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: level}}}
  - {name: ABSENT, valueFrom: {secretKeyRef: {name: absent, key: key, optional: true}}}
  - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
  - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
  - {name: BOTH, value: $(NAME)/$(LEVEL)}
resources: {limits: {cpu: 500m, memory: 128Mi}}
securityContext: {readOnlyRootFilesystem: true}
volumeMounts:
  - {name: keys, mountPath: /etc/keys}
  - {name: settings, mountPath: /etc/settings}
  - {name: scratch, mountPath: /scratch}
  - {name: scratch, mountPath: /view, readOnly: true}`)
	c.Args, c.Env = append(c.Args, more.Args...), append(c.Env, more.Env...)
	c.Resources, c.SecurityContext, c.VolumeMounts = more.Resources, more.SecurityContext, more.VolumeMounts
	pod := createPod(t, r.api, "full", spec).await(t, "Running ready")

	wantEqual(t, ask(t, pod, "/args/"), "/lemnosd ["+pod.Status.PodIP+"]:8080 one-$(KEY)-$(UNSET)")
	wantEqual(t, ask(t, pod, "/self/"), "full uid=1234 pid=1")
	var env []string
	for line := range strings.SplitSeq(ask(t, pod, "/env/"), "\n") {
		if !strings.HasPrefix(line, "KUBERNETES_") && !strings.HasPrefix(line, "PATH=") {
			env = append(env, line)
		}
	}
	wantEqual(t, strings.Join(env, " "), "BOTH=full/debug CORES=1 HOME=/ HOSTNAME=full KEY=one LEVEL=debug MEMORY=134217728 NAME=full POD_IP="+pod.Status.PodIP)

	for _, step := range [][2]string{
		{"/read/etc/keys/key", "one"},
		{"/read/etc/settings/log/level", "debug"},
		{"/read/var/run/secrets/kubernetes.io/serviceaccount/namespace", "default"},
		{"/read" + r.Kubeconfig, "no such file"},
		{"/read/proc/self/status", "CapEff:\t0000000000000000"},
		{"/write/tmp/file", "read-only file system"},
		{"/write/etc/keys/file", "read-only file system"},
		{"/write/view/file", "read-only file system"},
		{"/write/scratch/file", "written"},
		{"/read/view/file", "kept"},
		{"/api/version", `"v1.34.3"`},
		{"/api/api/v1/secrets", `User \"system:serviceaccount:default:default\" cannot list`},
	} {
		wantText(t, ask(t, pod, step[0]), step[1])
	}

	must(secrets.Update(bounded(t), parse[corev1.Secret](t, "{metadata: {name: keys}, stringData: {key: two}}"), metav1.UpdateOptions{}))(t)
	eventually(t, func() error { return differs(ask(t, pod, "/read/etc/keys/key"), "two") })
	wantText(t, ask(t, pod, "/read/etc/keys/old"), "no such file")
}

func (r managementRig) checkClaim(t *testing.T) {
	must(r.api.CoreV1().PersistentVolumes().Create(bounded(t), parse[corev1.PersistentVolume](t, `
metadata: {name: data}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/data}}`), metav1.CreateOptions{}))(t)
	must(r.api.CoreV1().PersistentVolumeClaims("default").Create(bounded(t), parse[corev1.PersistentVolumeClaim](t, `
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`), metav1.CreateOptions{}))(t)
	start := func(name string, readOnly bool) (testPod, *corev1.Pod) {
		spec, c := servingSpec(t, `
securityContext: {runAsNonRoot: true, runAsUser: 1234, fsGroup: 1234}
volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`)
		spec.Volumes[0].PersistentVolumeClaim.ReadOnly = readOnly
		c.SecurityContext = &corev1.SecurityContext{ReadOnlyRootFilesystem: new(true)}
		c.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
		p := createPod(t, r.api, name, spec)
		return p, p.await(t, "Running ready")
	}

	p, pod := start("writer", false)
	wantText(t, ask(t, pod, "/write/data/file"), "written")
	ok(t, r.api.CoreV1().Pods("default").Delete(bounded(t), p.name, metav1.DeleteOptions{}))
	awaitRemoval(t, p)
	wantEqual(t, string(must(os.ReadFile(r.Management.HostPath("/var/lib/data/file")))(t)), "kept")

	_, pod = start("reader", true)
	wantEqual(t, ask(t, pod, "/read/data/file"), "kept")
	wantText(t, ask(t, pod, "/write/data/file"), "read-only file system")
}

func (r managementRig) checkRestarts(t *testing.T) {
	spec, c := servingSpec(t, "{}")
	c.LivenessProbe = parse[corev1.Probe](t, "{httpGet: {path: /healthz, port: 8080}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 1}")
	c.StartupProbe = parse[corev1.Probe](t, "{httpGet: {path: /healthz, port: 8080}, periodSeconds: 1, failureThreshold: 60}")
	p := createPod(t, r.api, "restarting", spec)
	p.await(t, "Running ready")

	r.KillPod(t, "default", p.name)
	pod := p.await(t, "Running ready restarts=1 last=137")
	ask(t, pod, "/sicken/")
	p.await(t, "Running ready restarts=2 last=0")
	wantEqual(t, p.log(t, corev1.PodLogOptions{}), "serving\n")
	wantEqual(t, p.log(t, corev1.PodLogOptions{Previous: true, TailLines: new(int64(1))}), "got SIGTERM\n")
}

func (r managementRig) checkPolicies(t *testing.T) {
	wanted := map[testPod]string{}
	for name, want := range map[string]string{
		"Always-0":    "Running CrashLoopBackOff restarts=* last=0",
		"OnFailure-3": "Running CrashLoopBackOff restarts=* last=3",
		"OnFailure-0": "Succeeded exit=0",
		"Never-3":     "Failed exit=3",
	} {
		policy, code, _ := strings.Cut(name, "-")
		spec, c := servingSpec(t, "restartPolicy: "+policy)
		c.Args, c.TerminationMessagePolicy = []string{"exit", code}, corev1.TerminationMessageFallbackToLogsOnError
		wanted[createPod(t, r.api, strings.ToLower(name), spec)] = want
	}
	for p, want := range wanted {
		if ended := p.await(t, want).Status.ContainerStatuses[0].State.Terminated; ended != nil && ended.ExitCode != 0 {
			wantEqual(t, ended.Message, "exiting with 3\n")
		}
	}
}

func (r managementRig) checkObstacles(t *testing.T) {
	spec, c := servingSpec(t, "{}")
	c.Image = "example.invalid/missing:1"
	p := createPod(t, r.api, "no-image", spec)
	p.await(t, "Pending ImagePullBackOff")
	ok(t, r.api.CoreV1().Pods("default").Delete(bounded(t), p.name, metav1.DeleteOptions{}))
	awaitRemoval(t, p)

	// Only root could read this file, as the pod has no fsGroup.
	spec, c = servingSpec(t, "volumes: [{name: late, secret: {secretName: late, defaultMode: 0400}}]")
	c.VolumeMounts = []corev1.VolumeMount{{Name: "late", MountPath: "/late"}}
	p = createPod(t, r.api, "no-secret", spec)
	p.await(t, "Pending ContainerCreating")
	must(r.api.CoreV1().Secrets("default").Create(bounded(t), parse[corev1.Secret](t, "{metadata: {name: late}, stringData: {key: one}}"), metav1.CreateOptions{}))(t)
	wantText(t, ask(t, p.await(t, "Running ready"), "/read/late/key"), "permission denied")
}

func awaitRemoval(t *testing.T, p testPod) {
	t.Helper()
	eventually(t, func() error {
		if _, err := p.get(t); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the pod is still there"), err)
		}
		return nil
	})
}

func (r managementRig) checkEviction(t *testing.T) {
	spec, c := servingSpec(t, "terminationGracePeriodSeconds: 3")
	c.Args = append(c.Args, "stubborn")
	p := createPod(t, r.api, "stubborn", spec)
	p.await(t, "Running ready")
	pods, pid := r.api.CoreV1().Pods("default"), r.PodPID(t, "default", p.name)
	log := must(pods.GetLogs(p.name, &corev1.PodLogOptions{Follow: true}).Stream(within(t, patience)))(t)
	defer func() { _ = log.Close() }()

	began := time.Now()
	ok(t, pods.EvictV1(bounded(t), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: p.name, Namespace: "default"}}))
	awaitRemoval(t, p)
	if took := time.Since(began); took < 3*time.Second || isAlive(pid) {
		t.Errorf("the pod went after %s, and its process is alive: %t", took, isAlive(pid))
	}
	wantEqual(t, string(must(io.ReadAll(log))(t)), "serving\ngot SIGTERM\n")
}

func (r managementRig) checkControllers(t *testing.T) {
	spec, _ := servingSpec(t, "{}")
	deployment := parse[appsv1.Deployment](t, `
metadata: {name: pair}
spec: {replicas: 2, selector: {matchLabels: {app: pair}}, template: {metadata: {labels: {app: pair}}}}`)
	deployment.Spec.Template.Spec = *spec
	must(r.api.AppsV1().Deployments("default").Create(bounded(t), deployment, metav1.CreateOptions{}))(t)
	spec, c := servingSpec(t, "restartPolicy: Never")
	c.Args = []string{"exit", "3"}
	job := parse[batchv1.Job](t, "{metadata: {name: failing}, spec: {backoffLimit: 0}}")
	job.Spec.Template.Spec = *spec
	must(r.api.BatchV1().Jobs("default").Create(bounded(t), job, metav1.CreateOptions{}))(t)

	kubeconfig := "--kubeconfig=" + r.Kubeconfig
	r.awaitOutput(t, "2", "kubectl", kubeconfig, "get", "deployment/pair", "-o", "jsonpath={.status.readyReplicas}")
	r.awaitOutput(t, "1", "kubectl", kubeconfig, "get", "job/failing", "-o", "jsonpath={.status.failed}")
	wantText(t, r.kubectl(t, kubeconfig, "logs", "job/failing"), "exiting with 3")
	r.kubectl(t, kubeconfig, "delete", "deployment/pair")
	r.awaitOutput(t, "", "kubectl", kubeconfig, "get", "pods", "-l", "app=pair", "-o", "name")
}

func (r managementRig) checkAdmission(t *testing.T) {
	spec, _ := servingSpec(t, "hostPID: true")
	_, err := r.api.CoreV1().Pods("default").Create(bounded(t), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "nosy"}, Spec: *spec}, metav1.CreateOptions{})
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "PodSecurity") {
		t.Errorf("got %v, want a refusal by Pod Security", err)
	}

	r.kubectl(t, "--kubeconfig="+r.Kubeconfig, "apply", "-f", r.write(t, "policy.yaml", `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: names}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
  validations: [{expression: "object.metadata.name != 'banned'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: names}
spec: {policyName: names, validationActions: [Deny]}`))
	banned := parse[corev1.ConfigMap](t, "metadata: {name: banned}")
	eventually(t, func() error {
		_, err := r.api.CoreV1().ConfigMaps("default").Create(bounded(t), banned, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("the policy has not refused"), err)
		}
		return nil
	})
}
