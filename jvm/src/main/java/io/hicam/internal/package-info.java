/**
 * What the jar's packages share. Java 8 cannot hide it, but nothing in this package or below it is for
 * users, and any release may change it.
 */
package io.hicam.internal;
