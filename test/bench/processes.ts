// What processes cost, as Linux reports it.
import { readdirSync, readFileSync } from 'node:fs';
import { look } from '../support/processes.ts';

const TICKS_PER_S = 100;

/** Only what the benchmark started has one of its scratch folders as HOME. */
export function processesWithHome(home) {
  return readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .map((pid) => look(Number(pid)))
    .filter((found) => found && read(found.pid, 'environ').split('\0').includes(`HOME=${home}`))
    .map((found) => ({ ...found, name: read(found.pid, 'comm').trim() }));
}

/** Pages that processes share are divided among them. */
export function pssMb(processes) {
  return sum(processes.map(({ pid }) => megabytes(pid, 'smaps_rollup', 'Pss')));
}

export function peakRssMb({ pid }) {
  return megabytes(pid, 'status', 'VmHWM');
}

/** Includes the children that they have waited for. */
export function cpuSeconds(processes) {
  return sum(processes.flatMap(cpuTicks)) / TICKS_PER_S;
}

/** What a process has used by itself. */
export function ownCpuSeconds(process) {
  return sum(cpuTicks(process).slice(0, 2)) / TICKS_PER_S;
}

/** In user and kernel mode: its own, and then its children's. */
function cpuTicks({ pid }) {
  return read(pid, 'stat').replace(/.*\) /s, '').split(' ').slice(11, 15).map(Number);
}

/** A process that has ended holds no memory. */
function megabytes(pid, file, field) {
  return Number(read(pid, file).match(new RegExp(`^${field}:\\s+(\\d+) kB`, 'm'))?.[1] ?? 0) / 1024;
}

function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
