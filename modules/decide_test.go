package modules

import (
	"testing"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// The rows of these tables follow those of docs/modules.md.

func TestJudgeEntry(t *testing.T) {
	entry := lockfile.Module{Source: "registry.terraform.io/acme/net/aws", Version: "1.0.0", Hash: "h1:x"}
	for _, c := range []struct {
		situation, source, constraint string
		entry                         lockfile.Module
		upgrade                       bool
		want                          lockState
	}{
		{"a newer version fits", "acme/net/aws", ">= 1", entry, false, lockHolds},
		{"a new call", "acme/net/aws", "", lockfile.Module{}, false, lockLacksCall},
		{"a changed source", "acme/other/aws", "", entry, false, lockOtherSource},
		{"a constraint that excludes the version", "acme/net/aws", ">= 2", entry, false, lockOtherVersion},
		{"an upgrade", "acme/net/aws", "", entry, true, lockUpgraded},
		{"an upgrade with a changed source", "acme/other/aws", "", entry, true, lockOtherSource},
	} {
		source, err := modaddr.Parse(c.source, provider.Terraform)
		if err != nil {
			t.Fatal(err)
		}
		constraint, err := modaddr.ParseConstraint(c.constraint, provider.Terraform)
		if err != nil {
			t.Fatal(err)
		}
		if got := judgeEntry(request{source, constraint}, c.entry, c.upgrade); got != c.want {
			t.Errorf("%s: got state %d, want %d", c.situation, got, c.want)
		}
	}
}

func TestPlanCall(t *testing.T) {
	const yes, no = true, false
	for _, c := range []struct {
		situation                    string
		lock                         lockState
		readOnly, installed, current bool
		want                         callAction
		withoutFetcher               bool
	}{
		{"no lock: installed", noLock, no, yes, yes, useInstalled, yes},
		{"no lock: an upgrade, or a replaced caller", noLock, no, yes, no, getNewest, yes},
		{"no lock: no record that suits", noLock, no, no, no, getNewest, no},
		{"no lock: the folder is gone", noLock, no, no, yes, getNewest, no},

		{"locked: installed", lockHolds, no, yes, yes, checkInstalled, no},
		{"locked: a replaced caller", lockHolds, no, yes, no, getLocked, no},
		{"locked: the folder is gone", lockHolds, no, no, yes, getLocked, no},
		{"locked: an upgrade", lockUpgraded, no, yes, no, getNewest, no},

		{"a first lock: installed", lockLacksCall, no, yes, yes, getInstalledVersion, yes},
		{"a new call", lockLacksCall, no, no, no, getNewest, no},
		{"a changed source", lockOtherSource, no, no, no, getNewest, no},
		{"an excluded version", lockOtherVersion, no, no, no, getNewest, no},

		{"read-only: locked", lockHolds, yes, no, no, getLocked, no},
		{"read-only: a new call", lockLacksCall, yes, no, no, refuseLockChange, no},
		{"read-only: a changed source", lockOtherSource, yes, no, no, refuseLockChange, no},
		{"read-only: an excluded version", lockOtherVersion, yes, no, no, refuseLockChange, no},
		{"read-only: installed, and may have no fetcher", lockLacksCall, yes, yes, yes, getInstalledVersion, yes},
		{"read-only: an upgrade, which may change nothing", lockUpgraded, yes, no, no, getNewest, no},
	} {
		facts := callFacts{lock: c.lock, readOnly: c.readOnly, installed: c.installed, current: c.current}
		if got := planCall(facts); got != c.want {
			t.Errorf("%s: got %q, want %q", c.situation, got, c.want)
		}
		if got := mayUseWithoutFetcher(facts); got != c.withoutFetcher {
			t.Errorf("%s: got %t for using the folder without a fetcher", c.situation, got)
		}
	}
}

func TestJudgeContent(t *testing.T) {
	for _, c := range []struct {
		folder string
		facts  contentFacts
		want   content
	}{
		{"is absent, or under no lock", contentFacts{current: true}, disposableContent},
		{"is the wanted package", contentFacts{found: "a", wanted: "a", receipt: "b"}, wantedContent},
		{"is empty", contentFacts{found: "a", empty: true, current: true}, disposableContent},
		{"is as tfdeps installed it", contentFacts{found: "a", receipt: "a", current: true}, disposableContent},
		{"matches its old entry", contentFacts{found: "a", locked: "a", current: true}, disposableContent},
		{"is a real tool's copy", contentFacts{found: "a", toolsCopy: true, current: true}, disposableContent},
		{"has other content for its source and version", contentFacts{found: "a", current: true}, editedContent},
		{"has changed since tfdeps installed it", contentFacts{found: "a", receipt: "b"}, editedContent},
		{"was installed by another tool", contentFacts{found: "a"}, unknownContent},
		{"was replaced by another tool", contentFacts{found: "a", receipt: "b", otherRecord: true}, unknownContent},
	} {
		if got := judgeContent(c.facts); got != c.want {
			t.Errorf("a folder that %s: got %q, want %q", c.folder, got, c.want)
		}
	}
}

func TestPlanSlot(t *testing.T) {
	for _, c := range []struct {
		facts slotFacts
		// The actions of a run that installs, and of one that writes nothing.
		installing, detached slotAction
	}{
		{slotFacts{content: wantedContent}, keepSlot, keepSlot},
		{slotFacts{content: disposableContent}, replaceSlot, readJobsCopy},
		{slotFacts{content: disposableContent, runsAsLocked: true}, replaceSlot, readJobsCopy},
		{slotFacts{content: editedContent}, refuseEditedSlot, readJobsCopy},
		{slotFacts{content: editedContent, runsAsLocked: true}, refuseEditedSlot, refuseEditedSlot},
		{slotFacts{content: editedContent, firstLock: true}, warnOfEdits, warnOfEdits},
		{slotFacts{content: unknownContent}, setSlotAside, readJobsCopy},
		{slotFacts{content: unknownContent, firstLock: true}, setSlotAside, readJobsCopy},
	} {
		for detached, want := range map[bool]slotAction{false: c.installing, true: c.detached} {
			c.facts.detached = detached
			if got := planSlot(c.facts); got != want {
				t.Errorf("%+v: got %q, want %q", c.facts, got, want)
			}
		}
	}
}
