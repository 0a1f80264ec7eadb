// Package sink writes events to Kafka or a file, and reads them back without
// repeats.
//
// [Kafka] and [File] have one Write method in common. It returns nil only when
// every record is durable, keeps no reference to the records, and returns soon
// after its context ends. After an error or a crash, the caller writes the same
// records again, in the same order, perhaps followed by more. A File is for one
// goroutine at a time, and no sink is closed during a Write.
//
// Kafka can then hold an event twice, with the same id and contents. A [Reader]
// gives each event once, and its position can be saved with what was read.
package sink
