package sim

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

func TestALostControlPlaneComesBackFromABackup(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3, workers: 3}, func(r *rig) {
		// The backup holds a run's lock, its cordon, and a worker that leaves afterwards.
		r.killAt("after cordon", "reboot w-0")
		r.backUp()
		r.converge("reboot w-0")
		r.undeclare("w-2")
		r.converge("allow wipe=w-2")
		r.loseControlPlanes()
		// Without a control plane, a worker that boots keeps its port shut.
		r.fault("w-1", "power-cycle")

		r.laptop = newLaptop()
		r.blocked(plan.ReasonClusterExisted, "existed before")
		r.converge("restore")

		r.expectRestored()
		r.expectCalls("EtcdRecover", "cp-0")
		if _, listed := r.nodes()["w-2"]; listed {
			r.t.Error("the Node of a machine that has left is back")
		}
		r.kube(func(ctx context.Context, api kubernetes.Interface) error {
			lease, err := api.CoordinationV1().Leases("kube-system").Get(ctx, "lemnos", metav1.GetOptions{})
			if err == nil && lease.Spec.HolderIdentity != nil {
				r.t.Errorf("the lock is still held by %s", *lease.Spec.HolderIdentity)
			}
			return err
		})
	})
}

func TestEveryLaptopAgreesWithARestoreOntoNewHardware(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.backUp()
		// Its journal is now ahead of the one in the backup.
		r.converge("reboot w-0")
		stale := r.laptop
		r.loseControlPlanes()
		r.fault("cp-0", "change-uuid")
		r.settle()

		r.laptop = newLaptop()
		r.converge("restore")
		r.expectRestored()
		r.laptop = stale
		r.expectAsDeclared()
	})
}

func TestARestoreKilledAtEveryWriteResumes(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string][]string{"all lost": {"cp-0", "cp-1"}, "a survivor": {"cp-1"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flags := []string{"restore", "allow wipe"}
			eachKill(t, shape{controlPlanes: 2}, func(r *rig) []string {
				r.adopt()
				r.backUp()
				for _, node := range lost {
					r.fault(node, "lose-disk")
				}
				r.settle()
				return flags
			}, func(r *rig) {
				// With no worker as a witness, and even with no journal, nothing is bootstrapped.
				own, sent := r.laptop, len(r.calls("Bootstrap"))
				r.settle()
				r.run(r.t.Context())
				if r.laptop = newLaptop(); len(r.calls("ApplyConfiguration")) > 2 && sent == 1 {
					r.run(r.t.Context())
				}
				if len(r.calls("Bootstrap")) != sent {
					r.t.Fatal("an apply has bootstrapped")
				}

				r.laptop = own
				if o := r.run(r.t.Context(), flags...); !o.converged() && !restoredAlready(o) {
					r.t.Fatalf("not converged: %v %+v", o.err, o.blockers)
				}
				r.expectRestored()
				r.expectCalls("EtcdRecover", "cp-0")
			}, "recover")
		})
	}
}

// restoredAlready reports whether a run was refused because the one before it,
// although killed, had done everything.
func restoredAlready(o outcome) bool {
	return len(o.blockers) > 0 && strings.Contains(o.blockers[0].Detail, "restored from this very backup")
}

func TestARecoveryThatARebootDiscardsIsRepeated(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.backUp()
		r.loseControlPlanes()
		r.fault("cp-0", "discard-recovery")
		r.converge("restore")
		r.expectCalls("EtcdRecover", "cp-0", "cp-0")
		r.expectRestored()
	})
}

func TestARestoreNeedsConsentToWipeAndMoreWhileQuorumStands(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3, workers: 1}, func(r *rig) {
		r.backUp()
		r.blocked(plan.ReasonNeedsWipe, "holds etcd data", "restore", "allow rewind")
		r.blocked(plan.ReasonQuorumStands, "a cluster that works", "restore", "allow wipe")
		r.fault("cp-2", "power-off")
		r.blocked(plan.ReasonUnreachable, "does not answer", "restore", "allow wipe", "allow rewind")
		r.expectCalls("Reset")

		r.fault("cp-2", "heal")
		r.settle()
		r.converge("restore", "allow wipe", "allow rewind")
		r.expectRestored()

		// What the survivors held undoes the restore.
		r.from = r.sets(backup.Salvage)[0].ID
		r.converge("restore", "allow wipe", "allow rewind")
		r.expectSecret("after", true)
		r.expectAsDeclared()
	})
}

func TestALoneSurvivorIsRestoredWithoutItsDeadPeers(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3, workers: 1}, func(r *rig) {
		r.backUp()
		r.fault("cp-0", "power-off")
		r.fault("cp-2", "lose-disk")
		r.settle()
		r.blocked(plan.ReasonNoQuorum, "no quorum", "replace cp-1", "allow wipe")

		r.undeclare("cp-0")
		r.blocked(plan.ReasonNeedsWipe, "gives up on its machine", "restore", "allow wipe=cp-1")
		r.converge("restore", "allow wipe")
		r.expectCalls("Reset", "cp-1")
		r.expectRestored()
		if _, listed := r.nodes()["cp-0"]; listed {
			r.t.Error("the Node of the dead control plane is left")
		}
	})
}

func TestACorruptClusterIsCopiedBeforeAnythingIsWiped(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3}, func(r *rig) {
		r.backUp()
		r.fault("cp-0", "etcd-corrupt")
		r.settle()
		r.blocked(plan.ReasonEtcdAlarm, "CORRUPT", "backup")
		r.blocked(plan.ReasonEtcdAlarm, "CORRUPT", "defragment")

		r.killAt("before reset", "restore", "allow wipe")
		var copied []string
		for _, set := range r.sets(backup.Salvage) {
			if set.Raw {
				copied = append(copied, set.Member)
			}
		}
		if slices.Sort(copied); !slices.Equal(copied, r.declared()) {
			r.t.Fatalf("copied before the wipe: %v", copied)
		}
		r.expectCalls("Reset")

		// Such a copy brings its alarm along.
		r.from = r.sets(backup.Salvage)[0].ID
		r.converge("restore", "allow wipe")
		r.expectSecret("after", true)
		r.expectAsDeclared()
	})
}

func TestARestoreThatNeverWipedCanBeCalledOff(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1}, func(r *rig) {
		r.backUp()
		r.killAt("before reset", "restore", "allow wipe", "allow rewind")
		r.converge()
		r.expectSecret("after", true)
		r.expectAsDeclared()
	})
}

func TestABackupFromBeforeAnUpgradeEndsInAnEmptyPlan(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1, kubernetes: "v1.33.4"}, func(r *rig) {
		r.backUp()
		r.spec.KubernetesVersion = "v1.34.3"
		r.converge()
		r.loseControlPlanes()

		r.spec.KubernetesVersion = "v1.33.4"
		r.blocked(plan.ReasonVersionSkew, "some kubelet is newer", "restore")
		r.spec.KubernetesVersion = "v1.34.3"
		r.converge("restore")
		r.expectRestored()
		if image := r.daemonImage("kube-proxy"); !strings.HasSuffix(image, "v1.34.3") {
			r.t.Errorf("kube-proxy runs %s", image)
		}
	})
}

func TestABackupFromBeforeARotationBringsNoOldKeyBack(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.backUp()
		old := r.secrets
		r.converge("rotate talos-ca")
		r.blocked(plan.ReasonOldKeys, "before the rotation of talos-ca", "restore-configs", "allow old-keys")
		r.converge("rotate tokens")
		r.loseControlPlanes()

		r.blocked(plan.ReasonOldKeys, "talos-ca and tokens", "restore")
		r.converge("restore", "allow old-keys")
		r.expectRestored()
		r.expectToken(old, false)
		r.expectToken(r.secrets, true)
	})
}

func TestMachineConfigsAreRestoredForChosenNodes(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 3}, func(r *rig) {
		r.converge("backup")
		r.spec.Labels = map[string]string{"tier": "new"}
		r.converge()
		r.fault("w-2", "power-off")

		o := r.run(r.t.Context(), "restore-configs", "node w-0", "node w-2")
		if len(o.done) != 1 || o.done[0].Node != "w-0" || len(o.done[0].Diff) != 1 || len(o.blockers) != 1 || o.blockers[0].Node != "w-2" {
			r.t.Fatalf("done %+v, blocked %+v, %v", o.done, o.blockers, o.err)
		}
		r.settle()
		for name, node := range r.nodes() {
			if restored := node.Labels["tier"] == ""; restored != (name == "w-0") {
				r.t.Errorf("%s has the labels %v", name, node.Labels)
			}
		}
	})
}

func TestMachineConfigsAreBackedUpWhileEtcdIsDown(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 2}, func(r *rig) {
		r.fault("cp-0", "stop-etcd")
		r.fault("w-1", "power-off")
		r.settle()
		o := r.converge("backup-configs")
		sets := r.sets(backup.Configs)
		if len(sets) != 1 || !sets[0].HasSecrets || !slices.Equal(sets[0].MissingConfigs(), []string{"w-1"}) ||
			len(o.done[0].Warnings) != 1 || !strings.Contains(o.done[0].Warnings[0], "w-1") {
			r.t.Fatalf("sets %+v, steps %+v", sets, o.done)
		}
		r.expectCalls("EtcdSnapshot")

		r.fault("cp-0", "heal")
		r.fault("w-1", "power-on")
		r.settle()
		r.spec.Labels = map[string]string{"tier": "new"}
		r.converge()
		r.converge("restore-configs")
		r.settle()
		for name, node := range r.nodes() {
			if restored := node.Labels["tier"] == ""; restored == (name == "w-1") {
				r.t.Errorf("%s has the labels %v", name, node.Labels)
			}
		}
	})
}

func TestNoSetOfConfigsIsMadeThatWouldBeOfNoUse(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1}, func(r *rig) {
		own := r.secrets
		var err error
		r.secrets, err = secrets.Generate(time.Now(), version.NewestContract())
		r.check(err)
		r.blocked(plan.ReasonOtherSecrets, "another CA", "backup-configs")

		r.secrets = own
		r.fault("cp-0", "power-off")
		r.blocked(plan.ReasonUnreachable, "no node can be read", "backup-configs")
		if sets := r.sets(backup.Configs); len(sets) > 0 {
			r.t.Errorf("sets: %+v", sets)
		}
	})
}

func TestABrokenSnapshotIsTakenAgainAndNeverKept(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.fault("cp-0", "truncate-snapshot")
		r.fault("w-0", "power-off")
		o := r.converge("backup")
		sets := r.sets(backup.Regular)
		if len(sets) != 1 || !slices.Equal(sets[0].MissingConfigs(), []string{"w-0"}) || len(o.done[0].Warnings) != 1 {
			r.t.Fatalf("sets %+v, steps %+v", sets, o.done)
		}
		set, err := r.backups.Open(r.t.Context(), "")
		r.check(err)
		snapshot, err := set.Stage(r.t.Context(), r.secrets)
		r.check(err)
		defer snapshot.Close()
		if snapshot.Revision < sets[0].Revision || sets[0].Revision == 0 {
			r.t.Errorf("the manifest says revision %d of a snapshot at %d", sets[0].Revision, snapshot.Revision)
		}
	})
}

func TestAnUpgradeOfEtcdBeginsWithABackup(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, talos: "v1.10.9", kubernetes: "v1.32.4"}, func(r *rig) {
		r.spec.TalosVersion = "v1.11.6"
		if notes := r.plan().Notes; len(notes) != 1 || !strings.Contains(notes[0].Text, "Take a backup first") {
			r.t.Errorf("notes: %+v", notes)
		}
		r.repository()
		r.converge()
		if sets := r.sets(backup.Regular); len(sets) != 1 || sets[0].Nodes[0].Talos.Minor != 10 {
			r.t.Errorf("sets: %+v", sets)
		}
	})
}

func TestARestoreTakesNoSpareForANodeThatIsOff(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 2, spares: 1}, func(r *rig) {
		r.backUp()
		r.fault("cp-0", "lose-disk")
		r.fault("cp-1", "power-off")
		r.settle()
		spare := r.sandbox.Hosts[2]
		r.node("cp-1").InitialAddress = spare.Address
		r.blocked(plan.ReasonUnreachable, "does not answer", "restore", "allow wipe")
		r.expectCalls("EtcdRecover")
	})
}

func TestARestoreStartsNoSecondClusterBesideOneThatAnswers(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, spares: 1}, func(r *rig) {
		r.backUp()
		r.converge("forget cp-0")
		r.undeclare("cp-0")
		r.declare("cp-9")
		r.laptop = newLaptop()
		r.blocked(plan.ReasonClusterExisted, "API answers", "restore")
		r.expectCalls("EtcdRecover")
	})
}

func TestAnotherClustersConfigsAreNoRotation(t *testing.T) {
	t.Parallel()
	scenario(t, shape{controlPlanes: 1}, func(r *rig) {
		r.adopt()
		r.converge("backup")
		r.converge("reset", "allow wipe")
		var err error
		r.secrets, err = secrets.Generate(time.Now(), version.NewestContract())
		r.check(err)
		r.converge()
		r.blocked(plan.ReasonOtherSecrets, "another cluster", "restore-configs")
	})
}

func TestAControlPlaneThatKeptItsDataIsNotTakenForBlank(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.backUp()
		r.talosctl("cp-0", func(ctx context.Context, api machineapi.MachineServiceClient) error {
			_, err := api.Reset(ctx, &machineapi.ResetRequest{Reboot: true, SystemPartitionsToWipe: []*machineapi.ResetPartitionSpec{{Label: "STATE", Wipe: true}}})
			return err
		})
		r.settle()
		r.blocked(plan.ReasonNeedsWipe, "holds etcd data", "restore")
		// With its config it works again, and has lost nothing.
		r.blocked(plan.ReasonQuorumStands, "a cluster that works", "restore", "allow wipe")
		r.settle()
		r.expectSecret("after", true)
		r.converge("restore", "allow wipe", "allow rewind")
		r.expectRestored()
	})
}

func TestASetFromTheMiddleOfARotationHasBothKeys(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		old := r.secrets
		r.killAt("after promote-keys", "rotate talos-ca")
		r.backUp()
		r.loseControlPlanes()

		set, err := r.backups.Open(r.t.Context(), "")
		r.check(err)
		r.laptop = newLaptop()
		r.staged, err = set.Rotation()
		r.check(err)
		r.converge("restore")
		r.converge("rotate talos-ca")
		r.expectRestored()
		r.expectOnly(old)
	})
}
