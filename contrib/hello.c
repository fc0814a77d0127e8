/* One reliable message over ofi_rdl.
 *
 *   cc -o hello hello.c -lfabric
 *   ./hello 4700              waits for the message at UDP port 4700
 *   ./hello 4700 HOST TEXT    sends it
 */
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_rdl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(const char* call, ssize_t result) {
  if (result >= 0) return;
  fprintf(stderr, "%s: %s (rdl-doctor finds the cause)\n", call, fi_strerror((int)-result));
  exit(EXIT_FAILURE);
}
#define CHECK(call) check(#call, call)

/* Sleeps until an operation ends, and gives the length of what it received. */
static size_t await(struct fid_cq* cq) {
  struct fi_cq_msg_entry entry;
  ssize_t result = -FI_EAGAIN;
  while (result == -FI_EAGAIN) result = fi_cq_sread(cq, &entry, 1, NULL, -1);
  if (result == -FI_EAVAIL) {
    struct fi_cq_err_entry error = {0};
    char text[256];
    CHECK(fi_cq_readerr(cq, &error, 0));
    fprintf(stderr, "%s\n",
            fi_cq_strerror(cq, error.prov_errno, error.err_data, text, sizeof text));
    exit(EXIT_FAILURE);
  }
  check("fi_cq_sread", result);
  return entry.len;
}

static void receive_text(struct fid_ep* ep, struct fid_cq* cq) {
  char text[4096];
  CHECK(fi_recv(ep, text, sizeof text, NULL, FI_ADDR_UNSPEC, NULL));
  const size_t length = await(cq);
  printf("received: %.*s\n", (int)length, text);
}

static void send_text(struct fid_ep* ep, struct fid_cq* cq, fi_addr_t peer, const char* text) {
  CHECK(fi_send(ep, text, strlen(text), NULL, peer, NULL));
  await(cq);

  /* Optional, and the only part that is particular to this provider. */
  struct fi_rdl_ops_stats* ops = NULL;
  struct fi_rdl_ep_stats stats;
  CHECK(fi_open_ops(&ep->fid, FI_RDL_STATS_OPS, 0, (void**)&ops, NULL));
  CHECK(ops->ep_stats(&ep->fid, &stats, sizeof stats));
  printf("delivered, in %llu datagrams\n", (unsigned long long)stats.datagrams_sent);
}

int main(int argc, char** argv) {
  if (argc != 2 && argc != 4) {
    fprintf(stderr, "usage: %s PORT [HOST TEXT]\n", argv[0]);
    return EXIT_FAILURE;
  }
  const char* host = argc == 4 ? argv[2] : NULL;

  struct fi_info* hints = fi_allocinfo();
  struct fi_info* info = NULL;
  check("fi_allocinfo", hints ? 0 : -FI_ENOMEM);
  hints->caps = FI_MSG;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->op_flags = FI_TRANSMIT_COMPLETE; /* A send ends when the peer has it. */
  hints->fabric_attr->prov_name = strdup("udp;ofi_rdl");
  CHECK(fi_getinfo(FI_VERSION(1, 17), host, argv[1], host ? 0 : FI_SOURCE, hints, &info));

  struct fid_fabric* fabric = NULL;
  struct fid_domain* domain = NULL;
  struct fid_av* av = NULL;
  struct fid_cq* cq = NULL;
  struct fid_ep* ep = NULL;
  struct fi_av_attr av_attr = {.type = FI_AV_TABLE};
  struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_UNSPEC};
  CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
  CHECK(fi_domain(fabric, info, &domain, NULL));
  CHECK(fi_av_open(domain, &av_attr, &av, NULL));
  CHECK(fi_cq_open(domain, &cq_attr, &cq, NULL));
  CHECK(fi_endpoint(domain, info, &ep, NULL));
  CHECK(fi_ep_bind(ep, &av->fid, 0));
  CHECK(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(ep));

  if (host) {
    fi_addr_t peer = FI_ADDR_NOTAVAIL;
    check("fi_av_insert",
          fi_av_insert(av, info->dest_addr, 1, &peer, 0, NULL) == 1 ? 0 : -FI_EINVAL);
    send_text(ep, cq, peer, argv[3]);
  } else {
    receive_text(ep, cq);
  }

  CHECK(fi_close(&ep->fid));
  CHECK(fi_close(&cq->fid));
  CHECK(fi_close(&av->fid));
  CHECK(fi_close(&domain->fid));
  CHECK(fi_close(&fabric->fid));
  fi_freeinfo(info);
  fi_freeinfo(hints);
  return EXIT_SUCCESS;
}
