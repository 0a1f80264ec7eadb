package io.hicam.hadoop;

/** Marks our file systems and streams, which have no common superclass. */
interface Metered {}
