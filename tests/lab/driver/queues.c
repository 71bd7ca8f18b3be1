/* The "GPU": one thread that polls every queue's write pointer and retires its packets. */
#include "kfdsim.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LOAD(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define STORE(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

enum { MAX_QUEUES = 128, AQL_PACKET_BYTES = 64 };
enum { AQL_VENDOR, AQL_INVALID, AQL_DISPATCH, AQL_BARRIER_AND, AQL_AGENT, AQL_BARRIER_OR };
enum { VENDOR_BARRIER_VALUE = 2 };
enum { SDMA_NOP = 0, SDMA_COPY = 1, SDMA_FENCE = 5, SDMA_TRAP = 6, SDMA_POLL = 8, SDMA_ATOMIC = 10,
       SDMA_TIMESTAMP = 13, SDMA_CACHE = 17 };

struct signal {
    int64_t kind, value;
    u64 mailbox, event, started, ended;
};

struct dispatch_packet {
    u32 header, workgroup[2], grid[3], segment_bytes[2];
    u64 kernel, *arguments, reserved;
    struct signal *completion;
};

static struct queue {
    int live, is_compute;
    u64 gpu_id, ring_bytes, *read_pointer, *write_pointer;
    char *ring;
} queues[MAX_QUEUES];
static pthread_mutex_t queues_lock = PTHREAD_MUTEX_INITIALIZER;

struct r_debug *loaded_code_objects;

void log_line(const char *format, ...) {
    const char *path = getenv("KFDSIM_LOG");
    if (!path) return;
    int fd = strcmp(path, "-") ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : dup(2);
    va_list arguments;
    va_start(arguments, format);
    vdprintf(fd, format, arguments);
    va_end(arguments);
    close(fd);
}

u64 nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static const char *symbol_at(char *base, u64 address) {
    Elf64_Ehdr *header = (void *)base;
    Elf64_Phdr *segments = (void *)(base + header->e_phoff);
    Elf64_Sym *symbols = NULL;
    char *names = NULL;
    u32 count = 0;
    for (int i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type != PT_DYNAMIC) continue;
        for (Elf64_Dyn *entry = (void *)(base + segments[i].p_vaddr); entry->d_tag; entry++) {
            if (entry->d_tag == DT_SYMTAB) symbols = (void *)(base + entry->d_un.d_ptr);
            if (entry->d_tag == DT_STRTAB) names = base + entry->d_un.d_ptr;
            if (entry->d_tag == DT_HASH) count = ((u32 *)(base + entry->d_un.d_ptr))[1];
        }
    }
    for (u32 i = 1; i < count; i++)
        if ((u64)base + symbols[i].st_value == address) return names + symbols[i].st_name;
    return NULL;
}

/* The runtime's own nameless shaders place code objects in VRAM, so their work has to be done.
 * A copy's arguments are (source, destination) pairs, five if aligned and three if not; the last is the end. */
static void run_blit(u64 *a) {
    u64 distance = a[1] - a[0];
    if (a[3] - a[2] == distance && a[5] - a[4] == distance) {
        int aligned = a[7] - a[6] == distance && a[9] - a[8] == distance;
        memmove((void *)a[1], (void *)a[0], (aligned ? a[8] : a[4]) - a[0]);
    } else {
        for (u32 *word = (u32 *)a[0]; word < (u32 *)a[2]; word++) *word = a[3];
    }
}

/* Returns whether the packet is done. */
static int dispatch(struct queue *queue, struct dispatch_packet *packet) {
    for (struct link_map *object = loaded_code_objects ? loaded_code_objects->r_map : NULL; object;
         object = object->l_next) {
        char *base = (char *)object->l_addr;
        if (packet->kernel < object->l_addr || memcmp(base, ELFMAG, SELFMAG)) continue;
        const char *name = symbol_at(base, packet->kernel), *fault = getenv("KFDSIM_FAULT");
        if (!name) continue;
        if (fault && !strcmp(fault, "hang")) return 0;
        u64 gfx = gpu_by_id(queue->gpu_id)->gfx_version;
        log_line("dispatch device=gfx%lu%lx%lx e_flags=%#x %s\n", gfx / 10000, gfx / 100 % 100, gfx % 100,
                 ((Elf64_Ehdr *)base)->e_flags, name);
        return 1;
    }
    run_blit(packet->arguments);
    return 1;
}

static int barrier_open(u64 *packet, int needs_all) {
    int awaited = 0, done = 0;
    for (int i = 1; i <= 5; i++) {
        if (!packet[i]) continue;
        awaited++;
        done += !LOAD(&((struct signal *)packet[i])->value);
    }
    return needs_all ? done == awaited : !awaited || done;
}

static int value_barrier_open(u64 *packet) {
    if (!packet[1]) return 1;
    int64_t value = LOAD(&((struct signal *)packet[1])->value) & packet[3], wanted = packet[2];
    return (int[]){value == wanted, value != wanted, value < wanted, value >= wanted}[packet[4] & 3];
}

/* Each step function returns whether it retired a packet. */
static int step_compute(struct queue *queue) {
    u64 index = *queue->read_pointer;
    if (index >= LOAD(queue->write_pointer)) return 0;
    u64 *packet = (u64 *)(queue->ring + index * AQL_PACKET_BYTES % queue->ring_bytes);
    u32 header = LOAD((u32 *)packet), type = header & 0xff;
    if (type == AQL_INVALID) return 0; /* not published yet */
    if (type == AQL_DISPATCH && !dispatch(queue, (void *)packet)) return 0;
    if ((type == AQL_BARRIER_AND || type == AQL_BARRIER_OR) && !barrier_open(packet, type == AQL_BARRIER_AND)) return 0;
    if (type == AQL_VENDOR && (header >> 16 & 0xff) == VENDOR_BARRIER_VALUE && !value_barrier_open(packet)) return 0;

    struct signal *completion = ((struct dispatch_packet *)packet)->completion;
    STORE((uint16_t *)packet, AQL_INVALID);
    STORE(queue->read_pointer, index + 1);
    if (completion) {
        completion->started = completion->ended = nanoseconds();
        __atomic_fetch_sub(&completion->value, 1, __ATOMIC_RELEASE);
    }
    return 1;
}

static void *address(u32 *words) { return (void *)(words[0] | (u64)words[1] << 32); }

static int step_copy_engine(struct queue *queue) {
    u64 offset = *queue->read_pointer;
    if (offset >= LOAD(queue->write_pointer)) return 0;
    u32 *packet = (u32 *)(queue->ring + offset % queue->ring_bytes), words;
    switch (packet[0] & 0xff) {
    case SDMA_NOP:
        words = 1 + (packet[0] >> 16 & 0x3fff);
        break;
    case SDMA_COPY:
        words = 7;
        memmove(address(packet + 5), address(packet + 3), (packet[1] & 0x3fffffff) + 1);
        break;
    case SDMA_FENCE:
        words = 4;
        STORE((u32 *)address(packet + 1), packet[3]);
        break;
    case SDMA_TRAP:
        words = 2;
        break;
    case SDMA_POLL:
        words = 6;
        if (packet[0] >> 31 && (LOAD((u32 *)address(packet + 1)) & packet[4]) != packet[3]) return 0;
        break;
    case SDMA_ATOMIC:
        words = 8;
        __atomic_fetch_add((u64 *)address(packet + 1), (u64)address(packet + 3), __ATOMIC_RELEASE);
        break;
    case SDMA_TIMESTAMP:
        words = 3;
        *(u64 *)address(packet + 1) = nanoseconds();
        break;
    case SDMA_CACHE:
        words = 5;
        break;
    default:
        fprintf(stderr, "kfdsim: unknown SDMA packet %#x\n", packet[0]);
        abort();
    }
    STORE(queue->read_pointer, offset + 4 * words);
    return 1;
}

/* An idle GPU costs no CPU time, so the pause grows: else a fleet's polling would crowd out what is measured. */
static void *drain_queues(void *unused) {
    for (unsigned pause = SHORTEST_PAUSE;;) {
        int busy = 0;
        pthread_mutex_lock(&queues_lock);
        for (struct queue *queue = queues; queue < queues + MAX_QUEUES; queue++)
            if (queue->live) busy |= queue->is_compute ? step_compute(queue) : step_copy_engine(queue);
        pthread_mutex_unlock(&queues_lock);
        if (busy) {
            pause = SHORTEST_PAUSE;
        } else {
            usleep(pause);
            if (pause < LONGEST_PAUSE) pause *= 2;
        }
    }
    return unused;
}

static void start_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, drain_queues, NULL);
}

int queue_create(int is_compute, u64 gpu_id, u64 ring, u64 ring_bytes, u64 read_pointer, u64 write_pointer) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int id = 0;
    pthread_once(&once, start_thread);
    pthread_mutex_lock(&queues_lock);
    while (id < MAX_QUEUES && queues[id].live) id++;
    if (id < MAX_QUEUES)
        queues[id] = (struct queue){.live = 1, .is_compute = is_compute, .gpu_id = gpu_id, .ring = (char *)ring,
                                    .ring_bytes = ring_bytes, .read_pointer = (u64 *)read_pointer,
                                    .write_pointer = (u64 *)write_pointer};
    pthread_mutex_unlock(&queues_lock);
    return id < MAX_QUEUES ? id : -1;
}

void queue_destroy(u32 id) {
    pthread_mutex_lock(&queues_lock);
    queues[id % MAX_QUEUES].live = 0;
    pthread_mutex_unlock(&queues_lock);
}
