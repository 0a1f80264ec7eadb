package faults

import (
	"context"
	"time"
)

// cut closes gates for the fault's length.
func (f *fault) cut(ctx context.Context, gates ...*gate) error {
	for _, g := range gates {
		defer g.cut(f.silent)()
	}
	return sleep(ctx, f.length)
}

func (in *injector) cutClients(ctx context.Context, f *fault) error {
	return f.cut(ctx, &in.seats[f.seat].front.clients)
}

// cutPeers keeps one reducer from reaching the victim, or parts the victim from all, both ways.
func (in *injector) cutPeers(ctx context.Context, f *fault) error {
	victim := in.seats[f.seat].front
	gates := []*gate{&victim.peers[f.other]}
	if f.wide {
		for seat, n := range in.seats {
			gates = append(gates, &victim.peers[seat], &n.front.peers[f.seat])
		}
	}
	return f.cut(ctx, gates...)
}

// cutZooKeeper hides it from the victim, or from every server and client.
func (in *injector) cutZooKeeper(ctx context.Context, f *fault) error {
	gates := []*gate{&in.seats[f.seat].zooKeeper.gate}
	if f.wide {
		gates = append(gates, &in.clientsZooKeeper.gate)
		for _, n := range in.nodes() {
			gates = append(gates, &n.zooKeeper.gate)
		}
	}
	return f.cut(ctx, gates...)
}

// cutKafka hides it from the victim, or from the query process as well.
func (in *injector) cutKafka(ctx context.Context, f *fault) error {
	gates := in.seats[f.seat].kafkaGates()
	if f.wide {
		gates = append(gates, in.query.kafkaGates()...)
	}
	return f.cut(ctx, gates...)
}

// expireSession silences the victim's link until ZooKeeper has dropped its node, which it must then
// put back by itself.
func (in *injector) expireSession(ctx context.Context, f *fault) error {
	n := in.seats[f.seat]
	id := n.reducerID()
	if err := until(ctx, "the reducer to be registered", func() bool { return in.listed(id) }); err != nil {
		return err
	}
	heal := n.zooKeeper.cut(true)
	defer heal()
	if err := until(ctx, "the session to expire", func() bool { return !in.listed(id) }); err != nil {
		return err
	}
	if err := sleep(ctx, f.length/2); err != nil {
		return err
	}
	heal()
	return n.explain(until(ctx, "the reducer to register again", func() bool { return in.listed(id) }))
}

// loseReplies lets batches and hand-offs reach the victim, and loses its acknowledgements.
func (in *injector) loseReplies(ctx context.Context, f *fault) error {
	front := in.seats[f.seat].front
	enough, began := front.lost.Load()+8, time.Now()
	front.losing.Add(1)
	defer front.losing.Add(-1)
	if err := sleep(ctx, f.length/2); err != nil {
		return err
	}
	// Other faults may have driven the traffic away, or have the victim down.
	return until(ctx, "replies to lose", func() bool { return front.lost.Load() >= enough || time.Since(began) > 10*time.Second })
}
